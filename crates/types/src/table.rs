//! What an inspection finds in a table.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{FileId, Message, MessageRef, ToMessage};

/// What is left out is detected.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct InspectOptions {
    pub encoding: Option<String>,
    pub delimiter: Option<String>,
    pub sheet: Option<String>,
    /// Counted from 1, as a spreadsheet shows it. 0 means that there is none.
    pub header_row: Option<u32>,
    /// For dates that fit both orders.
    pub date_order: Option<DateOrder>,
    /// For numbers that fit both marks, such as `1,234`.
    pub decimal_mark: Option<DecimalMark>,
    /// Whether total and subtotal rows count as data.
    pub keep_totals: bool,
    /// Left out of the report and the clean copy. A name that the table lacks is ignored.
    pub excluded_columns: Vec<String>,
    #[schema(maximum = 20)]
    pub sample_rows: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Inspection {
    pub file: String,
    #[schema(required)]
    pub encoding: Option<String>,
    #[schema(required)]
    pub delimiter: Option<String>,
    /// The one that was read.
    #[schema(required)]
    pub sheet: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub sheets: Vec<SheetInfo>,
    #[schema(required)]
    pub header_row: Option<u32>,
    pub rows: u64,
    pub columns: Vec<Column>,
    /// Those of the options' that the table has.
    pub excluded_columns: Vec<String>,
    /// What the table says its numbers are in, such as `万元`.
    #[schema(required)]
    pub unit: Option<String>,
    /// Cell values: the first rows, in the order of `columns`.
    pub sample_rows: Vec<Vec<Value>>,
    /// The rows that are not data.
    pub set_aside: Vec<SetAside>,
    /// No message holds a cell's value.
    pub warnings: Vec<TableWarning>,
    /// A Parquet file with the reported types, if one was asked for.
    #[schema(required)]
    pub clean_file: Option<FileId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SheetInfo {
    pub name: String,
    pub is_empty: bool,
    pub is_hidden: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ColumnType,
    pub null_rate: f64,
    /// Such as a currency. `%` means that 12% is stored as 0.12.
    #[schema(required)]
    pub unit: Option<String>,
    /// This, `max` and `sample_values` are cell values.
    #[schema(required)]
    pub min: Option<Value>,
    #[schema(required)]
    pub max: Option<Value>,
    pub sample_values: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    Integer,
    Number,
    Boolean,
    Date,
    Datetime,
    String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TableWarning {
    pub code: String,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub message_ref: Option<MessageRef>,
    #[schema(required)]
    pub column: Option<String>,
}

impl ToMessage for TableWarning {
    fn to_message(&self) -> Message {
        Message::from_fields(&self.message, self.message_ref.as_ref())
    }
}

impl TableWarning {
    pub fn new(code: &str, message: impl Into<Message>, column: Option<&str>) -> Self {
        let (message, message_ref) = message.into().into_fields();
        Self {
            code: code.to_owned(),
            message,
            message_ref,
            column: column.map(str::to_owned),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DecimalMark {
    Point,
    Comma,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SetAside {
    pub reason: AsideReason,
    pub count: u64,
    /// The first 100, counted from 1.
    pub rows: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AsideReason {
    Title,
    Units,
    RepeatedHeader,
    Total,
    Note,
}

/// Why a file gives no inspection. The message holds no cell's value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableRefusal {
    pub fault: TableFault,
    pub message: Message,
}

impl TableRefusal {
    pub fn new(fault: TableFault, message: impl Into<Message>) -> Self {
        Self {
            fault,
            message: message.into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TableFault {
    Unreadable,
    Empty,
    TooLarge,
    AmbiguousDelimiter,
    /// It names a sheet or a row that the file lacks.
    WrongOption,
}

impl TableFault {
    pub fn code(self) -> &'static str {
        match self {
            Self::Unreadable => "table_unreadable",
            Self::Empty => "table_empty",
            Self::TooLarge => "table_too_large",
            Self::AmbiguousDelimiter => "table_ambiguous",
            Self::WrongOption => "table_option_mismatch",
        }
    }
}
