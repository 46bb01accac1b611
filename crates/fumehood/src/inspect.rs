//! `fumehood inspect`.

use std::fs::{File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use fumehood_service::{Caller, Error};
use fumehood_types::{Column, InspectOptions, Inspection, ToMessage, msg, word};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::reading::Reading;
use crate::settings::Settings;
use crate::startup::{self, Lifetime};
use crate::terminal::{inert, localised, note, plain, print, print_table};

#[derive(clap::Args)]
pub struct Options {
    /// A CSV, TSV, xlsx, xls, JSON, JSON Lines or Parquet file
    file: PathBuf,
    /// A column to leave out of the report and the clean copy; may be repeated
    #[arg(long, value_name = "COLUMN")]
    exclude: Vec<String>,
    /// How many rows --json shows, up to 20 [default: 5]
    #[arg(long, value_name = "COUNT")]
    sample_rows: Option<u32>,
    /// Save the table as Parquet, with the reported types
    #[arg(long, value_name = "OUT")]
    clean: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

pub async fn command(options: Options, settings: &Settings) -> anyhow::Result<ExitCode> {
    let stop = startup::stop_on_signal()?;
    let host = startup::claim_host(settings)?;
    let content = open(&options.file)?;
    let draft = options
        .clean
        .as_deref()
        .map(|out| temporary_beside(out, &content))
        .transpose()?;
    let clean = draft.as_ref().map(NamedTempFile::reopen).transpose()?;
    let name = options
        .file
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let wanted = InspectOptions {
        excluded_columns: options.exclude,
        sample_rows: options.sample_rows,
        ..options.reading.of(String::new()).into()
    };

    let service = startup::start_service(host, settings, Lifetime::OneInspection, &stop).await?;
    let caller = Caller::command_line();
    let inspect = service
        .checks
        .inspect_open_file(&caller, &name, content, &wanted, clean);
    let outcome = stop.run_until_cancelled(inspect).await;
    service.lifecycle.drain(async {}).await;
    service.lifecycle.close().await;
    let inspection = match outcome.context(msg!("cli-interrupted"))? {
        Err(Error::Table(refusal)) => {
            let error = with_flags(&localised(refusal.message));
            note(msg!("cli-error", error));
            return Ok(ExitCode::FAILURE);
        }
        other => other.map_err(plain)?,
    };
    if let Some((draft, out)) = draft.zip(options.clean) {
        draft
            .persist(&out)
            .with_context(|| msg!("cli-cannot-write", path = out))?;
    }
    if options.json {
        print(serde_json::to_string_pretty(&inspection)?);
    } else {
        show(&inspection);
    }
    Ok(ExitCode::SUCCESS)
}

fn open(path: &Path) -> anyhow::Result<File> {
    let unreadable = || msg!("cli-cannot-read", path);
    // Opening a pipe would wait for its writer.
    ensure!(
        path.metadata().with_context(unreadable)?.is_file(),
        msg!("cli-not-regular", path)
    );
    File::open(path).with_context(unreadable)
}

/// It takes the place of `out` only once it is whole.
fn temporary_beside(out: &Path, original: &File) -> anyhow::Result<NamedTempFile> {
    let original = original.metadata()?;
    if let Ok(there) = out.metadata() {
        let is_original = (there.dev(), there.ino()) == (original.dev(), original.ino());
        ensure!(!is_original, msg!("cli-clean-is-input"));
        ensure!(there.is_file(), msg!("cli-clean-not-regular", out));
    }
    tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(out.parent().unwrap_or(out))
        .with_context(|| msg!("cli-cannot-write", path = out))
}

/// Messages name options as the API does.
fn with_flags(message: &str) -> String {
    let options = [
        "encoding",
        "delimiter",
        "sheet",
        "header_row",
        "date_order",
        "decimal_mark",
        "keep_totals",
    ];
    options.iter().fold(inert(message), |message, option| {
        message.replace(
            &format!("`{option}`"),
            &format!("--{}", option.replace('_', "-")),
        )
    })
}

fn show(inspection: &Inspection) {
    let (rows, columns) = (inspection.rows, inspection.columns.len());
    let sheets: Vec<_> = inspection
        .sheets
        .iter()
        .map(|sheet| sheet.name.as_str())
        .collect();
    let listed = |names: String| Some(names).filter(|names| !names.is_empty());
    for (label, fact) in [
        ("File", Some(inspection.file.clone())),
        ("Encoding", inspection.encoding.clone()),
        (
            "Delimiter",
            inspection
                .delimiter
                .as_ref()
                .map(|sign| format!("{sign:?}")),
        ),
        ("Sheets", listed(sheets.join(", "))),
        ("Sheet", inspection.sheet.clone()),
        (
            "Header row",
            inspection.header_row.map(|row| row.to_string()),
        ),
        ("Unit", inspection.unit.clone()),
        ("Excluded", listed(inspection.excluded_columns.join(", "))),
        ("Rows", Some(rows.to_string())),
        ("Columns", Some(columns.to_string())),
    ] {
        if let Some(fact) = fact {
            print(inert(&format!("{label:12}{fact}")));
        }
    }
    print("");
    print_table(
        ["TYPE", "NULL", "RANGE", "COLUMN: SAMPLES"],
        inspection.columns.iter().map(line),
    );
    for warning in &inspection.warnings {
        let warning = with_flags(&localised(warning.to_message()));
        note(msg!("cli-warning", warning));
    }
}

fn line(column: &Column) -> [String; 4] {
    let bare = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    let range = column.min.as_ref().zip(column.max.as_ref());
    let samples: Vec<_> = column
        .sample_values
        .iter()
        .take(3)
        .map(Value::to_string)
        .collect();
    let unit = column
        .unit
        .as_ref()
        .map(|unit| format!(" ({unit})"))
        .unwrap_or_default();
    [
        word(&column.kind),
        format!("{:.1}%", column.null_rate * 100.0),
        range
            .map(|(min, max)| format!("{} to {}", bare(min), bare(max)))
            .unwrap_or_default(),
        format!("{}{unit}: {}", column.name, samples.join(", ")),
    ]
}
