//! What a file really is, judged by its first bytes alone.

use fumehood_types::{Message, msg};

use crate::text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Empty,
    Text,
    Script,
    Html,
    Svg,
    Png,
    Jpeg,
    Webp,
    Pdf,
    Zip,
    Gzip,
    Tar,
    Ole,
    Parquet,
    Elf,
    WindowsProgram,
    Other(infer::Type),
    Binary,
}

/// Signatures that no text starts with. Weak ones, such as "BM", count only in binary data.
const SIGNATURES: [(&[u8], Format); 8] = [
    (b"\x89PNG\r\n\x1a\n", Format::Png),
    (b"\xff\xd8\xff", Format::Jpeg),
    (b"%PDF-", Format::Pdf),
    (b"PK\x03\x04", Format::Zip),
    (b"PK\x05\x06", Format::Zip),
    (b"\x1f\x8b\x08", Format::Gzip),
    (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", Format::Ole),
    (b"\x7fELF", Format::Elf),
];

impl Format {
    pub(crate) fn of(head: &[u8]) -> Self {
        if head.is_empty() {
            return Self::Empty;
        }
        if let Some((_, format)) = SIGNATURES.iter().find(|(magic, _)| head.starts_with(magic)) {
            return *format;
        }
        if head.starts_with(b"RIFF") && infer::image::is_webp(head) {
            return Self::Webp;
        }
        if let Some(text) = text::decode_head(head) {
            Self::of_text(&text)
        } else if infer::archive::is_tar(head) {
            Self::Tar
        } else if head.starts_with(b"PAR1") {
            Self::Parquet
        } else if infer::app::is_exe(head) {
            Self::WindowsProgram
        } else {
            infer::get(head)
                .filter(|found| found.matcher_type() != infer::MatcherType::Text)
                .map_or(Self::Binary, Self::Other)
        }
    }

    fn of_text(text: &str) -> Self {
        if text.starts_with("#!/") || text.starts_with("#! /") {
            return Self::Script;
        }
        let text = text.to_ascii_lowercase();
        let mut rest = text.trim_start();
        // Declarations and comments may come before the first element.
        while let Some((_, after)) = [("<?", "?>"), ("<!--", "-->")]
            .iter()
            .find_map(|(open, close)| rest.strip_prefix(open)?.split_once(close))
        {
            rest = after.trim_start();
        }
        let element = rest
            .strip_prefix("<!doctype")
            .map(str::trim_start)
            .or(rest.strip_prefix('<'));
        match element.and_then(|tag| {
            tag.split(|c: char| c.is_whitespace() || "/>[".contains(c))
                .next()
        }) {
            Some("html" | "head" | "body" | "script" | "iframe") => Self::Html,
            Some("svg" | "svg:svg") => Self::Svg,
            _ => Self::Text,
        }
    }

    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Script | Self::Html | Self::Svg)
    }

    pub(crate) fn media_type(self) -> &'static str {
        self.labels().0
    }

    /// Completes "it holds ...".
    pub(crate) fn description(self) -> Message {
        match self {
            Self::Other(found) => msg!("content-other", extension = found.extension()),
            _ => self.labels().1,
        }
    }

    fn labels(self) -> (&'static str, Message) {
        match self {
            Self::Empty => ("application/octet-stream", msg!("content-nothing")),
            Self::Text => ("text/plain", msg!("content-text")),
            Self::Script => ("text/x-script", msg!("content-script")),
            Self::Html => ("text/html", msg!("content-html")),
            Self::Svg => ("image/svg+xml", msg!("content-svg")),
            Self::Png => ("image/png", msg!("content-png")),
            Self::Jpeg => ("image/jpeg", msg!("content-jpeg")),
            Self::Webp => ("image/webp", msg!("content-webp")),
            Self::Pdf => ("application/pdf", msg!("content-pdf")),
            Self::Zip => ("application/zip", msg!("content-zip")),
            Self::Gzip => ("application/gzip", msg!("content-gzip")),
            Self::Tar => ("application/x-tar", msg!("content-tar")),
            Self::Ole => ("application/x-ole-storage", msg!("content-ole")),
            Self::Parquet => ("application/vnd.apache.parquet", msg!("content-parquet")),
            Self::Elf => ("application/x-executable", msg!("content-elf")),
            Self::WindowsProgram => (
                "application/vnd.microsoft.portable-executable",
                msg!("content-windows"),
            ),
            Self::Other(found) => (found.mime_type(), msg!("content-binary")),
            Self::Binary => ("application/octet-stream", msg!("content-binary")),
        }
    }
}
