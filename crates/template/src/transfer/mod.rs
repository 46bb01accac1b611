//! A template as one file: a tar archive of a header, the template's folder and an end mark.

mod export;
mod import;
mod platform;

use serde::{Deserialize, Serialize};

pub use self::import::ImportOptions;
use self::platform::Platform;
use crate::manifest::Manifest;

const FORMAT: u32 = 1;
/// Comes first, so that a template that cannot work is refused before it is unpacked.
const HEADER: &str = "fumehood-template.json";
const CONTENTS: &str = "template";
/// A plain tar archive that is cut between two members looks whole.
const END: &str = "end";

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    /// For a built-in template, the name of its folder.
    recipe: Option<String>,
    platform: Platform,
    manifest: Manifest,
}
