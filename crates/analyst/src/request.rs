//! A request for an analysis, and the bounds on each of its parts.

use std::collections::BTreeMap;

use fumehood_service::Error;
use fumehood_types::analysis::{Briefing, Privacy, TableChoice};
use fumehood_types::msg;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use utoipa::ToSchema;

pub(crate) const MAX_TABLES: usize = 16;
const MAX_TEXT_BYTES: usize = 16 * 1024;
const MAX_COLUMN_NOTES_BYTES: usize = 64 * 1024;
const MAX_CODE_BYTES: usize = 256 * 1024;
const MAX_SAMPLE_ROWS: u32 = 20;

/// In a conversation that has had an analysis, what is left out is as it was in the last one.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AnalysisRequest {
    /// At most 16 KiB.
    pub question: String,
    /// At most 16.
    pub files: Option<Vec<FileChoice>>,
    /// What else the model should know or do. At most 16 KiB.
    pub instructions: Option<String>,
    pub column_descriptions: Option<BTreeMap<String, String>>,
    pub privacy: Option<PrivacyRequest>,
    /// Wait for approval of the plan.
    pub approve_plan: Option<bool>,
    /// A script to run instead of asking the model for one. At most 256 KiB.
    pub code: Option<String>,
    /// By default, `analyst`.
    pub profile: Option<String>,
    pub user: Option<String>,
    pub conversation: Option<String>,
    /// Answer at once, and let the analysis go on.
    pub background: Option<bool>,
    /// Answer with server-sent events.
    pub stream: Option<bool>,
}

/// Each part that is left out stays as it was, so that no follow-up shows a column by accident.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PrivacyRequest {
    /// How many of each table's first rows the model sees; at first, 3.
    #[schema(maximum = 20)]
    pub sample_rows: Option<u32>,
    pub schema_only: Option<bool>,
    pub masked_columns: Option<Vec<String>>,
    pub excluded_columns: Option<Vec<String>>,
}

impl PrivacyRequest {
    fn over(self, last: Privacy) -> Privacy {
        Privacy {
            sample_rows: self.sample_rows.unwrap_or(last.sample_rows),
            schema_only: self.schema_only.unwrap_or(last.schema_only),
            masked_columns: self.masked_columns.unwrap_or(last.masked_columns),
            excluded_columns: self.excluded_columns.unwrap_or(last.excluded_columns),
        }
    }
}

/// A file's id or name, alone or with how to read it.
#[derive(Clone, Debug, ToSchema)]
#[serde(untagged)]
pub enum FileChoice {
    Plain(String),
    WithOptions(TableChoice),
}

/// Unlike the derived form, this names the field at fault.
impl<'de> Deserialize<'de> for FileChoice {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(file) => Ok(Self::Plain(file)),
            fields @ Value::Object(_) => serde_json::from_value(fields)
                .map(Self::WithOptions)
                .map_err(D::Error::custom),
            _ => Err(D::Error::custom(msg!("analyst-file-form"))),
        }
    }
}

impl AnalysisRequest {
    pub(crate) fn briefing(&self, last: Option<&Briefing>) -> Result<Briefing, Error> {
        let last = last.cloned().unwrap_or_default();
        let table = |choice| match choice {
            FileChoice::Plain(file) => TableChoice {
                file,
                ..TableChoice::default()
            },
            FileChoice::WithOptions(choice) => choice,
        };
        let briefing = Briefing {
            files: self
                .files
                .clone()
                .map_or(last.files, |files| files.into_iter().map(table).collect()),
            instructions: self.instructions.clone().or(last.instructions),
            column_descriptions: self
                .column_descriptions
                .clone()
                .unwrap_or(last.column_descriptions),
            privacy: self.privacy.clone().unwrap_or_default().over(last.privacy),
            approve_plan: self.approve_plan.unwrap_or(last.approve_plan),
        };
        self.check(&briefing).map(|()| briefing)
    }

    fn check(&self, briefing: &Briefing) -> Result<(), Error> {
        let privacy = &briefing.privacy;
        let described = &briefing.column_descriptions;
        let notes = described
            .keys()
            .chain(described.values())
            .chain(&privacy.masked_columns)
            .chain(&privacy.excluded_columns);
        let mistakes = [
            (
                self.question.trim().is_empty()
                    || self.question.len() > MAX_TEXT_BYTES
                    || self.question.contains('\0'),
                msg!("analyst-question-size"),
            ),
            (
                briefing
                    .instructions
                    .as_ref()
                    .is_some_and(|text| text.len() > MAX_TEXT_BYTES),
                msg!("analyst-instructions-size"),
            ),
            (briefing.files.is_empty(), msg!("analyst-no-files")),
            (
                briefing.files.len() > MAX_TABLES,
                msg!("analyst-file-limit"),
            ),
            (
                privacy.sample_rows > MAX_SAMPLE_ROWS,
                msg!("analyst-sample-limit"),
            ),
            (
                notes.map(|text| text.len() + 1).sum::<usize>() > MAX_COLUMN_NOTES_BYTES,
                msg!("analyst-notes-size"),
            ),
            (
                self.code
                    .as_ref()
                    .is_some_and(|code| code.len() > MAX_CODE_BYTES),
                msg!("analyst-code-size"),
            ),
        ];
        mistakes
            .into_iter()
            .find(|(is_made, _)| *is_made)
            .map_or(Ok(()), |(_, message)| Err(Error::Invalid(message)))
    }
}
