//! What a checked file holds, small enough to show beside it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Lists and names are cut short; counts are not. `rows` leaves out the header.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Summary {
    Image {
        width: u32,
        height: u32,
    },
    /// CSV, TSV, or JSON laid out as records or columns.
    Table {
        rows: u64,
        column_count: u64,
        columns: Vec<String>,
        escaped_formulas: u64,
    },
    Json {
        top_level: JsonType,
        /// The number of items in an array, or of keys in an object.
        #[schema(required)]
        length: Option<u64>,
        keys: Vec<String>,
    },
    Workbook {
        sheets: Vec<Sheet>,
    },
    Archive {
        entry_count: u64,
        /// False when damage or a limit stopped the count before the end.
        complete: bool,
        entries: Vec<ArchiveEntry>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JsonType {
    Object,
    Array,
    String,
    Number,
    Boolean,
    Null,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Sheet {
    pub name: String,
    pub rows: u64,
    pub column_count: u64,
    pub columns: Vec<String>,
    pub formulas: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ArchiveEntry {
    pub name: String,
    /// The unpacked size that the archive declares.
    pub size_bytes: u64,
}
