//! The arguments of `fumehood analyze`.

use std::path::PathBuf;

use fumehood_analyst::{AnalysisRequest, FileChoice, PrivacyRequest};
use fumehood_types::{Message, msg};

use crate::consent;
use crate::reading::Reading;

#[derive(clap::Args)]
pub struct Options {
    /// The tables. A follow-up question needs none
    #[arg(required_unless_present = "conversation")]
    pub files: Vec<PathBuf>,
    /// What you want to know
    #[arg(long, value_name = "TEXT")]
    question: String,
    /// What else the model should know or do
    #[arg(long, value_name = "TEXT")]
    instructions: Option<String>,
    /// What a column means; may be repeated
    #[arg(long, value_name = "COLUMN=TEXT", value_parser = description)]
    describe: Vec<(String, String)>,
    /// Go on from the earlier questions of this conversation
    #[arg(long, value_name = "ID")]
    pub conversation: Option<String>,
    /// The policy for the model's code [default: analyst]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Where to save the report and the files [default: fumehood-out/ANALYSIS, or nowhere with --json]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Approve the plan, and any package or code that the profile asks about
    #[arg(long)]
    pub yes: bool,
    /// Print the analysis as JSON
    #[arg(long)]
    pub json: bool,

    /// How many of each table's first rows the model sees [default: 3]
    #[arg(long, value_name = "COUNT", help_heading = "Privacy")]
    sample_rows: Option<u32>,
    /// Show the model no value at all
    #[arg(long, help_heading = "Privacy", conflicts_with = "sample_rows")]
    schema_only: bool,
    /// Let the code use this column, but hide its values from the model; may be repeated
    #[arg(long, value_name = "COLUMN", help_heading = "Privacy")]
    mask: Vec<String>,
    /// Keep this column from the model and the code; may be repeated
    #[arg(long, value_name = "COLUMN", help_heading = "Privacy")]
    exclude: Vec<String>,

    #[command(flatten)]
    reading: Reading,
}

fn description(text: &str) -> Result<(String, String), Message> {
    let (column, meaning) = text.split_once('=').ok_or(msg!("cli-column-text"))?;
    Ok((column.to_owned(), meaning.to_owned()))
}

impl Options {
    /// What is not given is left for a follow-up to inherit.
    pub fn request(&self, file_ids: Vec<String>) -> AnalysisRequest {
        let choice = |file| FileChoice::WithOptions(self.reading.of(file));
        let given = |names: &Vec<String>| (!names.is_empty()).then(|| names.clone());
        let privacy = PrivacyRequest {
            sample_rows: self.sample_rows,
            schema_only: self.schema_only.then_some(true),
            masked_columns: given(&self.mask),
            excluded_columns: given(&self.exclude),
        };
        AnalysisRequest {
            question: self.question.clone(),
            files: (!file_ids.is_empty()).then(|| file_ids.into_iter().map(choice).collect()),
            instructions: self.instructions.clone(),
            column_descriptions: (!self.describe.is_empty())
                .then(|| self.describe.iter().cloned().collect()),
            privacy: Some(privacy),
            approve_plan: Some(!self.yes && consent::can_ask()),
            profile: self.profile.clone(),
            conversation: self.conversation.clone(),
            ..AnalysisRequest::default()
        }
    }
}
