//! Asks for a plan, and checks it against the tables and the profile.

use fumehood_policy::{Profile, artifact_path, in_words};
use fumehood_types::analysis::{AnalysisPlan, AnalysisStatus, PlannedFile, ShownPlan, Stage};
use fumehood_types::text::shortened;
use fumehood_types::{Message, msg};
use serde_json::{Value, json};

use crate::describing::quoted;
use crate::job::{Job, Stop};
use crate::model::ChatMessage;
use crate::replies;

const MAX_ITEMS: usize = 20;
/// What a schema allows. A model that repeats itself would go on to the end of its tokens.
const MAX_ASKED_ITEMS: usize = 8;
const MAX_ITEM_CHARACTERS: usize = 400;
/// Endpoints limit the size of a schema.
const MAX_ENUMERATED_COLUMNS: usize = 100;

impl Job {
    /// Returns false if the data cannot answer the question, which is then the answer.
    pub async fn plan(&mut self, asks_for_approval: bool) -> Result<bool, Stop> {
        let (plan, is_answerable) = self.valid_plan().await?;
        if !is_answerable {
            self.conclude(AnalysisStatus::Unanswerable, plan.steps.join("\n"), None);
            return Ok(false);
        }
        let outcome = &mut self.analysis.outcome;
        outcome.steps.clone_from(&plan.steps);
        outcome.plan = Some(plan.clone());
        if asks_for_approval {
            let files = outcome.datasets.iter().map(|dataset| PlannedFile {
                id: dataset.file_id.clone(),
                name: dataset.schema.file.clone(),
                sheet: dataset.schema.sheet.clone(),
            });
            let shown = json!(ShownPlan {
                plan,
                question: self.analysis.question.clone(),
                files: files.collect(),
                profile: self.analysis.profile.clone(),
            });
            if let Some(id) = self.work.ask_about_plan(shown).await? {
                self.await_approval(id).await?;
            }
        }
        Ok(true)
    }

    /// A faulty plan is sent back once. What is still wrong is then struck out, since the run is
    /// held to the profile whatever the plan says.
    async fn valid_plan(&mut self) -> Result<(AnalysisPlan, bool), Stop> {
        let columns: Vec<_> = self
            .analysis
            .outcome
            .datasets
            .iter()
            .flat_map(|dataset| &dataset.schema.columns)
            .map(|column| column.name.clone())
            .collect();
        let mut prompt = self.plan_prompt();
        prompt.schema = Some(schema(&columns));
        loop {
            let reply = self.ask(Stage::Planning, &prompt).await?;
            let (mut plan, is_answerable) = replies::json_object(&reply.text)
                .map_or((AnalysisPlan::default(), true), |found| read(&found));
            let faults = remove_impossible(&mut plan, &columns, self.work.profile());
            if faults.is_empty() || (!is_answerable && !plan.steps.is_empty()) {
                return Ok((plan, is_answerable));
            }
            if prompt.messages.len() > 1 {
                self.analysis
                    .warn("plan_faulty", msg!("analyst-plan-faulty", faults));
                return Ok((plan, true));
            }
            let cut_off = if reply.is_cut_off {
                "Your reply was cut off, so keep it shorter. "
            } else {
                ""
            };
            let faults: Vec<_> = faults.into_iter().map(String::from).collect();
            let again = format!(
                "{cut_off}{} Reply with the corrected JSON object.",
                faults.join(" ")
            );
            prompt.messages.extend([
                ChatMessage::Assistant(
                    shortened(replies::without_thinking(&reply.text), 4000) + "\n",
                ),
                ChatMessage::User(again),
            ]);
        }
    }
}

/// A model fills the keys in alphabetical order, so their names put the verdict after the thought.
fn schema(columns: &[String]) -> Value {
    let mut names = columns.to_vec();
    let mut column = json!({"type": "string"});
    names.sort();
    names.dedup();
    if (1..=MAX_ENUMERATED_COLUMNS).contains(&names.len()) {
        column["enum"] = json!(names);
    }
    let texts = json!({"type": "array", "items": {"type": "string"}, "maxItems": MAX_ASKED_ITEMS});
    json!({
        "type": "object",
        "properties": {"columns": {"type": "array", "items": column, "maxItems": columns.len().max(1)}, "steps": texts, "to_draw": texts, "to_write": texts, "verdict": {"type": "string", "enum": ["answerable", "unanswerable"]}},
        "required": ["columns", "steps", "to_draw", "to_write", "verdict"],
        "additionalProperties": false,
    })
}

/// Without structured output, an item may be an object, and a list a single text.
fn read(found: &Value) -> (AnalysisPlan, bool) {
    let text = |item: &Value| match item {
        Value::String(text) => text.trim().to_owned(),
        Value::Object(fields) => fields
            .values()
            .filter_map(Value::as_str)
            .collect::<Vec<_>>()
            .join(": "),
        _ => String::new(),
    };
    let list = |key: &str| {
        let items = found[key]
            .as_array()
            .map_or(std::slice::from_ref(&found[key]), Vec::as_slice);
        let mut kept: Vec<String> = Vec::new();
        for item in items
            .iter()
            .map(|item| shortened(&text(item), MAX_ITEM_CHARACTERS))
        {
            if !item.is_empty()
                && !kept.contains(&item)
                && (kept.len() < MAX_ITEMS || key == "columns")
            {
                kept.push(item);
            }
        }
        kept
    };
    let plan = AnalysisPlan {
        columns: list("columns"),
        steps: list("steps"),
        charts: list("to_draw"),
        output_files: list("to_write"),
    };
    (plan, found["verdict"] != "unanswerable")
}

/// Removes what cannot be done, and says what that was.
fn remove_impossible(
    plan: &mut AnalysisPlan,
    columns: &[String],
    profile: &Profile,
) -> Vec<Message> {
    let mut faults = Vec::new();
    if plan.steps.is_empty() {
        faults.push(msg!("analyst-plan-malformed"));
    }
    let unknown: Vec<_> = plan
        .columns
        .extract_if(.., |name| !columns.contains(name))
        .take(MAX_ITEMS)
        .map(|name| quoted(&name))
        .collect();
    plan.columns.retain(|name| columns.contains(name));
    if !unknown.is_empty() {
        faults.push(msg!("analyst-unknown-columns", names = in_words(unknown)));
    }
    plan.output_files.retain_mut(|file| {
        *file = artifact_path(file).to_owned();
        let is_outside = file.starts_with('/') || file.split('/').any(|part| part == "..");
        let refusal = profile
            .artifacts
            .refusal(file)
            .or_else(|| is_outside.then(|| msg!("analyst-outside-output")));
        faults.extend(
            refusal
                .iter()
                .map(|reason| msg!("analyst-undeliverable", file = quoted(file), reason)),
        );
        refusal.is_none()
    });
    faults
}
