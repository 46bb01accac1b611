//! What a model should try after a refusal.

use fumehood_types::PackageManager::{self, Npm, Pip};
use fumehood_types::{Message, msg, word};

use super::{PackageMode, PackageRules, Requirement};
use crate::in_words;

const MAX_NAMES_SHOWN: usize = 50;

/// Modules, in normal form, whose packages go by other names.
const IMPORT_NAMES: [(&str, &str); 26] = [
    ("attr", "attrs"),
    ("bs4", "beautifulsoup4"),
    ("crypto", "pycryptodome"),
    ("cv2", "opencv-python-headless"),
    ("dateutil", "python-dateutil"),
    ("docx", "python-docx"),
    ("dotenv", "python-dotenv"),
    ("fitz", "pymupdf"),
    ("fpdf", "fpdf2"),
    ("git", "gitpython"),
    ("jwt", "pyjwt"),
    ("magic", "python-magic"),
    ("mpl-toolkits", "matplotlib"),
    ("odf", "odfpy"),
    ("opencv", "opencv-python-headless"),
    ("opencv-python", "opencv-python-headless"),
    ("openssl", "pyopenssl"),
    ("pdfminer", "pdfminer-six"),
    ("pil", "pillow"),
    ("pptx", "python-pptx"),
    ("pypdf2", "pypdf"),
    ("serial", "pyserial"),
    ("skimage", "scikit-image"),
    ("sklearn", "scikit-learn"),
    ("slugify", "python-slugify"),
    ("yaml", "pyyaml"),
];

impl Requirement {
    /// What code probably imports a Python package as.
    pub fn module_names(&self) -> impl Iterator<Item = String> {
        let known = IMPORT_NAMES
            .iter()
            .filter(|(_, package)| *package == self.name)
            .map(|(module, _)| *module);
        known
            .chain([self.name.as_str()])
            .map(|name| name.replace('-', "_"))
    }
}

impl PackageRules {
    /// What a model is told, in a tool's description, that it can install.
    pub fn offer(&self) -> Vec<Message> {
        if !self.allows_installs() {
            return self.describe();
        }
        let for_manager = |manager| {
            let rules = self.of(manager);
            let command = format!("`{} install`", word(&manager));
            match (self.mode, rules.allowed.as_slice()) {
                (PackageMode::Mirror, _) => rules
                    .has_source()
                    .then(|| msg!("packages-offer-mirror", command)),
                (PackageMode::Approval, []) => Some(msg!("packages-offer-approval", command)),
                (PackageMode::Approval, listed) => Some(msg!(
                    "packages-offer-listed-or-approved",
                    command,
                    names = names(listed)
                )),
                (_, []) => None,
                (_, listed) => Some(msg!(
                    "packages-offer-listed",
                    command,
                    names = names(listed)
                )),
            }
        };
        [Pip, Npm].into_iter().filter_map(for_manager).collect()
    }

    /// A sentence or two for one who could not have `name`. `present` is what the sandbox has.
    pub fn advice(&self, manager: PackageManager, name: &str, present: &[&str]) -> Message {
        let listed = self
            .of(manager)
            .allowed
            .iter()
            .map(|entry| entry.name.as_str());
        let known: Vec<_> = present
            .iter()
            .copied()
            .chain(listed.filter(|name| !name.ends_with('*')))
            .collect();
        let alias = IMPORT_NAMES
            .iter()
            .find(|(module, _)| manager == Pip && *module == name)
            .map(|(_, package)| *package);
        let is_obtainable = |other: &&str| {
            Requirement::parse(manager, other)
                .is_ok_and(|other| !matches!(self.judge(&other), super::Permission::Refused(_)))
        };
        match alias.or_else(|| nearest(name, &known)) {
            Some(other) if present.contains(&other) => msg!("packages-meant-installed", other),
            Some(other) if is_obtainable(&other) => msg!("packages-meant", other),
            _ => self.alternatives(manager),
        }
    }

    fn alternatives(&self, manager: PackageManager) -> Message {
        let allowed = &self.of(manager).allowed;
        let command = word(&manager);
        match self.mode {
            PackageMode::AllowList | PackageMode::Pinned if !allowed.is_empty() => {
                msg!("packages-use-listed", command, allowed = names(allowed))
            }
            PackageMode::Mirror | PackageMode::Approval => msg!("packages-check-name", command),
            _ => msg!("packages-use-present", command),
        }
    }
}

fn names(entries: &[Requirement]) -> Message {
    let more = entries.len().saturating_sub(MAX_NAMES_SHOWN);
    let shown = entries
        .iter()
        .take(MAX_NAMES_SHOWN)
        .map(|entry| entry.to_string().into());
    in_words(shown.chain((more > 0).then(|| msg!("common-more", more))))
}

fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    if known.contains(&name) {
        return None;
    }
    let (name, most_slips) = (name.to_ascii_lowercase(), (name.len() / 4).clamp(1, 2));
    let distances = known
        .iter()
        .map(|other| (strsim::osa_distance(&name, other), *other));
    distances
        .filter(|(distance, _)| *distance <= most_slips)
        .min()
        .map(|(_, other)| other)
}
