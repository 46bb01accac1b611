//! The `inspect` tool: a table's summary, and a clean copy where the model's code finds it.

use fumehood_service::{Error, WorkspaceAccess, clean_name};
use fumehood_types::{FileId, InspectOptions, Inspection, word};
use futures_util::TryStreamExt;
use serde_json::{Value, json};
use tokio_util::io::ReaderStream;

use crate::arguments::Arguments;
use crate::{Reply, Toolkit};

pub(crate) const DESCRIPTION: &str = "Describe a CSV, TSV, Excel, JSON or Parquet table: its columns, types, ranges and pitfalls. It also saves a clean copy, without titles and totals, that pd.read_parquet loads with those types. Use it before writing code for a table.";

pub(crate) fn parameters() -> Value {
    json!({
        "path": {"type": "string", "description": "The file's name, path or id. The other options are detected unless given."},
        "sheet": {"type": "string"},
        "header_row": {"type": "integer", "minimum": 0, "description": "From 1, or 0 for none."},
        "encoding": {"type": "string"},
        "delimiter": {"type": "string"},
        "date_order": {"type": "string", "enum": ["day_first", "month_first"]},
        "decimal_mark": {"type": "string", "enum": ["point", "comma"]},
        "keep_totals": {"type": "boolean"},
    })
}

impl Toolkit {
    pub(crate) async fn inspect(&self, arguments: &Arguments) -> Result<Reply, Error> {
        let path: String = arguments.required("path")?;
        let options = InspectOptions {
            sheet: arguments.optional("sheet")?,
            header_row: arguments.optional("header_row")?,
            encoding: arguments.optional("encoding")?,
            delimiter: arguments.optional("delimiter")?,
            date_order: arguments.optional("date_order")?,
            decimal_mark: arguments.optional("decimal_mark")?,
            keep_totals: arguments.optional("keep_totals")?.unwrap_or(false),
            sample_rows: Some(0),
            ..InspectOptions::default()
        };
        let in_workspace = match self.workspace().await? {
            Some((_, workspace)) if FileId::parse(&path).is_none() => {
                self.inspect_in_workspace(&workspace, &path, &options)
                    .await?
            }
            _ => None,
        };
        let (inspection, clean_copy) = match in_workspace {
            Some(found) => found,
            None => self.inspect_stored(&path, &options).await?,
        };
        Ok(Reply::plain(
            &summary(&inspection, &clean_copy),
            self.max_characters,
        ))
    }

    async fn inspect_stored(
        &self,
        path: &str,
        options: &InspectOptions,
    ) -> Result<(Inspection, String), Error> {
        let (id, is_readable) = (self.find_file(path).await?.id, self.profile.files.inputs);
        let inspect = self.service.checks.inspect_table(
            &self.caller,
            self.user(),
            id.as_str(),
            options,
            is_readable,
        );
        let inspection = inspect.await?;
        let Some(clean) = &inspection.clean_file else {
            return Ok((
                inspection,
                "none, since code here can read no input".to_owned(),
            ));
        };
        let name = clean_name(&inspection);
        let advice = format!(
            "{name} (id {clean}). Name it in input_files, and load it with pd.read_parquet"
        );
        Ok((inspection, advice))
    }

    /// `None` if the workspace has no such file of its own.
    async fn inspect_in_workspace(
        &self,
        workspace: &WorkspaceAccess,
        path: &str,
        options: &InspectOptions,
    ) -> Result<Option<(Inspection, String)>, Error> {
        let download = match workspace.read(path).await {
            Err(Error::NotFound(_)) => return Ok(None),
            Err(_) if self.find_file(path).await.is_ok() => return Ok(None),
            download => download?,
        };
        let inspecting = self
            .service
            .checks
            .inspect_download(&self.caller, download, options);
        let (inspection, clean) = inspecting.await?;
        let bytes = ReaderStream::with_capacity(clean, 1 << 18);
        let written = workspace
            .write(&clean_name(&inspection), bytes.map_err(Error::from))
            .await?;
        Ok(Some((
            inspection,
            format!("/workspace/{}. Load it with pd.read_parquet", written.path),
        )))
    }
}

fn summary(inspection: &Inspection, clean_copy: &str) -> String {
    let mut lines = vec![format!("file: {}", inspection.file)];
    let sheets: Vec<_> = inspection.sheets.iter().map(|sheet| &sheet.name).collect();
    let facts = [
        ("encoding", json!(inspection.encoding)),
        ("delimiter", json!(inspection.delimiter)),
        ("sheet", json!(inspection.sheet)),
        ("sheets", json!((sheets.len() > 1).then_some(sheets))),
        ("header_row", json!(inspection.header_row)),
        ("unit", json!(inspection.unit)),
        ("rows", json!(inspection.rows)),
    ];
    let known = facts.iter().filter(|(_, value)| !value.is_null());
    lines.extend(known.map(|(name, value)| format!("{name}: {value}")));
    lines.push(format!("clean copy: {clean_copy}"));
    lines.push("columns:".to_owned());
    for column in &inspection.columns {
        let mut parts = vec![word(&column.kind)];
        parts.extend(column.unit.iter().map(|unit| match unit.as_str() {
            "%" => "a percentage, stored as a fraction".to_owned(),
            unit => format!("in {unit}"),
        }));
        if column.null_rate > 0.0 {
            parts.push(format!("{:.1}% null", (column.null_rate * 100.0).max(0.1)));
        }
        parts.push(match (&column.min, &column.max) {
            (Some(min), Some(max)) => format!("{min} to {max}"),
            _ => format!("such as {}", json!(column.sample_values)),
        });
        lines.push(format!("- {}: {}", json!(column.name), parts.join(", ")));
    }
    lines.extend(
        inspection
            .warnings
            .iter()
            .map(|warning| format!("warning: {}", warning.message)),
    );
    lines.join("\n")
}
