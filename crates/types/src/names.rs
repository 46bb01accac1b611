//! File names that are safe in a sandbox, a shell command and a header, in any script.

use std::collections::HashSet;

/// Leaves room for a collision suffix under the kernel's 255 bytes.
const MAX_NAME_BYTES: usize = 200;
const MAX_EXTENSION_BYTES: usize = 16;

/// The last component of a name that a client sent, without characters that would hide or
/// reorder its text. Browsers on Windows may send a whole path.
pub fn display_name(sent: &str) -> String {
    let last = sent.rsplit(['/', '\\']).next().unwrap_or_default();
    let visible: String = last.chars().filter(|c| !is_invisible(*c)).collect();
    match visible.trim() {
        "" | "." | ".." => "file".to_owned(),
        name => name.to_owned(),
    }
}

/// Keeps letters and digits of any script, and turns each run of anything else into one `_`.
pub fn safe_name(name: &str) -> String {
    let (stem, extension) = split_extension(name);
    let mut safe = String::new();
    for character in stem.chars() {
        if is_word_character(character) || (matches!(character, '-' | '.') && !safe.is_empty()) {
            safe.push(character);
        } else if !safe.is_empty() && !safe.ends_with('_') {
            safe.push('_');
        }
    }
    safe.truncate(safe.floor_char_boundary(MAX_NAME_BYTES - extension.len()));
    let safe = match safe.trim_end_matches(['_', '.']) {
        "" => format!("file{extension}"),
        stem => format!("{stem}{extension}"),
    };
    // Cleaning can uncover an extension, as in `a (1).csv!`.
    if extension.is_empty() && !split_extension(&safe).1.is_empty() {
        return safe_name(&safe);
    }
    safe
}

/// Whether a display name can also be a directory entry as it is.
pub fn is_usable_as_is(name: &str) -> bool {
    !name.is_empty()
        && name.len() <= 255
        && !name.starts_with(['.', '-'])
        && !name.chars().any(|c| c == '/' || is_invisible(c))
}

/// Returns `name`, or `name_2`, `name_3`… if it is taken, and marks the answer as taken.
pub fn claim_unique<S: std::hash::BuildHasher>(
    name: &str,
    taken: &mut HashSet<String, S>,
) -> String {
    let (stem, extension) = split_extension(name);
    let mut candidate = name.to_owned();
    let mut number = 1;
    while !taken.insert(candidate.clone()) {
        number += 1;
        candidate = format!("{stem}_{number}{extension}");
    }
    candidate
}

/// The extension in lower case, without its dot; empty if there is none.
pub fn extension(name: &str) -> String {
    split_extension(name)
        .1
        .trim_start_matches('.')
        .to_ascii_lowercase()
}

fn split_extension(name: &str) -> (&str, &str) {
    match name.rfind('.') {
        Some(dot)
            if (2..=MAX_EXTENSION_BYTES).contains(&(name.len() - dot))
                && name[dot + 1..]
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric()) =>
        {
            name.split_at(dot)
        }
        _ => (name, ""),
    }
}

/// Marks count as letters: Thai, Hindi and decomposed accents are unreadable without them.
fn is_word_character(character: char) -> bool {
    unicode_ident::is_xid_continue(character) && !is_invisible(character)
}

/// Control characters, and those that change the direction of text.
pub fn is_invisible(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn letters_of_any_script_survive() {
        for (name, safe) in [
            ("销售.csv", "销售.csv"),
            ("Q3 sales.csv", "Q3_sales.csv"),
            ("Q3 report (final).csv", "Q3_report_final.csv"),
            ("销售（2024）.xlsx", "销售_2024.xlsx"),
            ("हिन्दी.csv", "हिन्दी.csv"),
            ("cafe\u{301}.csv", "cafe\u{301}.csv"),
            ("data.tar.gz", "data.tar.gz"),
            ("-rf; $(x).csv", "rf_x.csv"),
            (".env", "file.env"),
            ("..", "file"),
            ("a (1).csv!", "a_1.csv"),
        ] {
            assert_eq!(safe_name(name), safe);
        }
    }

    #[test]
    fn a_display_name_is_one_visible_component() {
        assert_eq!(display_name(r"C:\Users\me\报告.xlsx"), "报告.xlsx");
        assert_eq!(display_name("../../etc/passwd"), "passwd");
        assert_eq!(display_name("photo\u{202e}gnp.exe"), "photognp.exe");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn safe_names_are_usable_and_never_collide(names in prop::collection::vec("(?s).{0,300}|[a. /]{0,4}", 1..20)) {
            let mut taken = HashSet::new();
            for name in &names {
                let safe = safe_name(name);
                prop_assert_eq!(&safe_name(&safe), &safe);
                prop_assert!(is_usable_as_is(&claim_unique(&safe, &mut taken)));
            }
            prop_assert_eq!(taken.len(), names.len());
        }
    }
}
