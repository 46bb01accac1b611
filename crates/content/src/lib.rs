//! Checks of untrusted files. Synchronous, with no threads and no temporary files.
//!
//! [`check_artifact`] and [`validate_json`] parse hostile bytes and belong in a jailed worker.
//! [`sniff_upload`] only compares magic numbers, so the server may call it.

mod archive;
mod artifact;
mod csv_export;
mod format;
mod json;
mod pdf;
mod raster;
mod report;
mod sniff;
mod svg;
mod text;
mod workbook;

pub use artifact::check_artifact;
pub use csv_export::{Delimiter, FindDelimiter};
pub use json::lenient::Lenient;
pub use json::schema::{check_schema, validate_json};
pub use report::{Note, NoteKind, Report};
pub use sniff::{SNIFF_BYTES, Sniffed, sniff_upload};
pub use text::{guess_encoding, unicode_form};
pub use workbook::survey::{MergedCells, SheetSurvey, SurveyError, survey_workbook};
