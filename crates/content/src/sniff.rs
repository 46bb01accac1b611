//! Comparing a file's name with its first bytes.

use crate::format::Format;

/// How much of a file's start [`sniff_upload`] looks at.
pub const SNIFF_BYTES: usize = 8192;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sniffed {
    pub media_type: String,
    pub contradicts_name: bool,
}

/// Judges an upload by magic numbers, with no parser. An unknown extension or an empty file
/// contradicts nothing.
pub fn sniff_upload(name: &str, head: &[u8]) -> Sniffed {
    let format = Format::of(&head[..head.len().min(SNIFF_BYTES)]);
    let (media_type, contradicts_name) = compare(&extension(name), format);
    Sniffed {
        media_type: media_type.to_owned(),
        contradicts_name,
    }
}

/// Lower case, and empty when the name has none.
pub(crate) fn extension(name: &str) -> String {
    let file_name = name.rsplit('/').next().unwrap_or(name);
    let (_, extension) = file_name.rsplit_once('.').unwrap_or_default();
    extension.to_ascii_lowercase()
}

/// The media type, and whether the content contradicts the extension.
pub(crate) fn compare(extension: &str, format: Format) -> (&'static str, bool) {
    use Format::{Gzip, Html, Jpeg, Ole, Other, Parquet, Pdf, Png, Svg, Tar, Text, Webp, Zip};

    let plain = matches!(format, Text | Svg);
    let office = matches!(format, Zip | Ole);
    let (named_type, fits) = match extension {
        "png" => ("image/png", format == Png),
        "jpg" | "jpeg" => ("image/jpeg", format == Jpeg),
        "webp" => ("image/webp", format == Webp),
        "gif" => (
            "image/gif",
            matches!(format, Other(found) if found.extension() == "gif"),
        ),
        // A long comment can push the root element out of sight.
        "svg" => ("image/svg+xml", plain),
        "pdf" => ("application/pdf", format == Pdf),
        "csv" => ("text/csv", plain),
        "tsv" => ("text/tab-separated-values", plain),
        "json" => ("application/json", plain),
        "jsonl" | "ndjson" => ("application/x-ndjson", plain),
        "ipynb" => ("application/x-ipynb+json", plain),
        // Any text is a fair upload under these names, but it keeps its real type.
        "txt" | "log" | "md" if format.is_text() && !plain => (format.media_type(), true),
        "txt" | "log" => ("text/plain", plain),
        "md" => ("text/markdown", plain),
        "html" | "htm" => ("text/html", format.is_text()),
        "xml" => ("application/xml", format.is_text()),
        "py" => ("text/x-python", format.is_text()),
        "js" | "mjs" | "cjs" => ("text/javascript", format.is_text()),
        "sh" | "bash" => ("text/x-shellscript", format.is_text()),
        "xlsx" => (
            "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
            office,
        ),
        "docx" => (
            "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
            office,
        ),
        "pptx" => (
            "application/vnd.openxmlformats-officedocument.presentationml.presentation",
            office,
        ),
        "xlsm" => ("application/vnd.ms-excel.sheet.macroEnabled.12", office),
        // Many systems export HTML, XML or TSV under this name.
        "xls" if matches!(format, Text | Html) => (format.media_type(), true),
        "xls" => ("application/vnd.ms-excel", office),
        "parquet" => (Parquet.media_type(), format == Parquet),
        "zip" => (Zip.media_type(), format == Zip),
        "gz" | "tgz" => (Gzip.media_type(), format == Gzip),
        "tar" => (
            format.media_type(),
            matches!(format, Tar | Gzip | Format::Binary),
        ),
        _ => (format.media_type(), true),
    };
    if fits || format == Format::Empty {
        (named_type, false)
    } else {
        (format.media_type(), true)
    }
}
