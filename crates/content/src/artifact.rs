//! Choosing the check for an artifact, by its extension and its real content.

use std::fs::File;
use std::io::{self, Read, Seek};

use fumehood_types::{Handling, Message, msg};
use image::ImageFormat;

use crate::csv_export::FindDelimiter;
use crate::format::Format;
use crate::report::{Checked, Report, Stop, clip, hold};
use crate::sniff::{self, SNIFF_BYTES};
use crate::{archive, csv_export, json, pdf, raster, svg, text, workbook};

const SCRIPT_EXTENSIONS: [&str; 17] = [
    "py", "js", "mjs", "cjs", "ts", "sh", "bash", "ps1", "bat", "cmd", "vbs", "rb", "pl", "php",
    "r", "lua", "sql",
];

/// Classifies a file that a run wrote. `replacement` and `thumbnail` must be empty, and mean
/// something afterwards only if the report says so.
///
/// Bad content gives a report with `Handling::Review`; an error is a real I/O failure.
pub fn check_artifact(
    name: &str,
    content: &mut File,
    preview_bytes: u64,
    find_delimiter: FindDelimiter,
    replacement: &mut File,
    thumbnail: &mut File,
) -> io::Result<Report> {
    let mut head = Vec::with_capacity(SNIFF_BYTES);
    content.rewind()?;
    content.take(SNIFF_BYTES as u64).read_to_end(&mut head)?;
    let extension = sniff::extension(name);
    let format = Format::of(&head);
    let (media_type, contradicts_name) = sniff::compare(&extension, format);
    let form = text::unicode_form(&head);
    let small = content.metadata()?.len() <= preview_bytes;
    let by_size = || {
        let handling = if small {
            Handling::Preview
        } else {
            Handling::Download
        };
        Report::new(media_type, handling, None)
    };
    let mismatch = || {
        let message = msg!("content-misnamed", extension, format = format.description());
        hold(message)
    };

    let checked: Checked<Report> = match (extension.as_str(), format) {
        _ if contradicts_name => mismatch(),
        ("txt" | "md" | "log", Format::Script | Format::Html)
        | ("xlsx", Format::Ole)
        | ("png" | "jpg" | "jpeg" | "webp" | "svg" | "pdf" | "xlsx" | "json", Format::Empty) => {
            mismatch()
        }
        ("png", _) => raster::check(content, ImageFormat::Png, thumbnail),
        ("jpg" | "jpeg", _) => raster::check(content, ImageFormat::Jpeg, thumbnail),
        ("webp", _) => raster::check(content, ImageFormat::WebP, thumbnail),
        ("svg", _) => svg::check(content, form, replacement, thumbnail),
        ("csv" | "tsv", _) => {
            let find = |text: &str, is_whole| find_delimiter(text, is_whole, extension == "tsv");
            csv_export::check(content, media_type, form, find, replacement)
        }
        ("json", _) => json::check(content, media_type, false),
        ("jsonl" | "ndjson", _) => json::check(content, media_type, true),
        ("xlsx", _) => workbook::check(content, media_type),
        ("txt" | "md" | "log", _) => text::scan(content, form).map(|_| by_size()),
        ("pdf", _) => pdf::check(content).map(|()| by_size()),
        _ => hold(reason_for_type(&extension, format)),
    };
    match checked {
        Ok(report) => Ok(report),
        Err(Stop::Io(error)) => Err(error),
        Err(Stop::Review(reason)) => {
            replacement.set_len(0)?;
            thumbnail.set_len(0)?;
            Ok(Report::review(
                media_type,
                reason,
                archive::list(content, format)?,
            ))
        }
    }
}

fn reason_for_type(extension: &str, format: Format) -> Message {
    match (extension, format) {
        ("ipynb", _) => json::NOTEBOOK_REASON,
        ("html" | "htm" | "xhtml", _) => msg!("content-is-html"),
        ("xlsm", _) => msg!("content-may-hold-macros"),
        (_, Format::Text | Format::Empty) if SCRIPT_EXTENSIONS.contains(&extension) => {
            msg!("content-is-script")
        }
        ("", Format::Text | Format::Empty) => msg!("content-no-extension"),
        ("docx" | "pptx" | "xls", _) | (_, Format::Text | Format::Empty | Format::Svg) => {
            msg!("content-unchecked-type", extension = clip(extension))
        }
        _ => msg!("content-holds", format = format.description()),
    }
}
