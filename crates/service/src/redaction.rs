//! Keeps secrets out of records and messages.

pub(crate) const SECRET_PREFIX: &str = "fh_";
/// Random bytes, shown as twice as many hexadecimal digits. Too many to guess, so a plain hash
/// protects them as well as a slow one would.
pub(crate) const SECRET_BYTES: usize = 24;
/// Shorter values, such as `1` or `utf-8`, would match all over ordinary code.
const MIN_MASKED_BYTES: usize = 6;
/// A key works with this prefix too, in E2B's protocol.
const E2B_PREFIX: &str = "e2b_";
const MASK: &str = "***";

/// Hides the values of a run's variables, and anything shaped like one of our keys.
pub(crate) fn mask_secrets<'a>(text: &str, values: impl IntoIterator<Item = &'a String>) -> String {
    let mut values: Vec<_> = values
        .into_iter()
        .filter(|value| value.len() >= MIN_MASKED_BYTES)
        .collect();
    // A value that holds another must go first, or part of it would stay.
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    let text = values.into_iter().fold(text.to_owned(), |text, value| {
        if text.contains(value) {
            text.replace(value, MASK)
        } else {
            text
        }
    });
    mask_keys(&mask_keys(&text, SECRET_PREFIX), E2B_PREFIX)
}

fn mask_keys(text: &str, prefix: &str) -> String {
    let mut pieces = text.split(prefix);
    let mut masked = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_at_checked(2 * SECRET_BYTES) {
            Some((digits, rest)) if digits.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                masked.extend([MASK, rest]);
            }
            _ => masked.extend([prefix, piece]),
        }
    }
    masked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_and_keys_are_masked_and_ordinary_code_is_not() {
        let env = ["hunter22", "hunter22-longer", "1"].map(String::from);
        let code = format!(
            "fh_1 = ['hunter22-longer', 'hunter22', 'fh_{}']",
            "ab".repeat(SECRET_BYTES)
        );
        assert_eq!(mask_secrets(&code, &env), "fh_1 = ['***', '***', '***']");
    }
}
