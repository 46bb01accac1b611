//! Which cells a spreadsheet would run.

const SIGNS: [char; 4] = ['+', '-', '＋', '－'];
const FORMULA_STARTS: [char; 4] = ['=', '@', '＝', '＠'];
const CURRENCIES: [char; 7] = ['$', '€', '£', '¥', '￥', '₹', '₩'];

/// A quick test of a cell's first code unit, true for whatever may begin a space or a trigger
/// in any supported encoding.
pub(super) fn may_start(unit: u16) -> bool {
    match u8::try_from(unit) {
        Ok(byte) => matches!(
            byte,
            0..=b' ' | b'=' | b'+' | b'-' | b'@' | 0x7f..=0xa3 | 0xc2 | 0xe1..=0xe3 | 0xef
        ),
        Err(_) => matches!(unit, 0x1680 | 0x2000..=0x205f | 0x3000 | 0xfeff..=0xff20),
    }
}

pub(super) struct Cell<'a> {
    pub text: &'a str,
    /// False when the cell goes on past `text`.
    pub is_whole: bool,
}

impl Cell<'_> {
    pub fn would_run(&self) -> bool {
        self.text.starts_with(['\t', '\r']) || self.starts_formula()
    }

    /// For a cell made by splitting on another delimiter than the file's `own`. It may span
    /// many real cells, and a line that starts with `-5,` must not lose its number.
    pub fn would_run_when_missplit(&self, own: char, within_quotes: bool) -> bool {
        let text = self.text.trim_start_matches(is_blank);
        // Inside a real cell, nothing else will escape what follows a number.
        if within_quotes && text.starts_with(SIGNS) && self.may_call() {
            return true;
        }
        let Some((first, rest)) = text.split_once(own) else {
            return Cell {
                text: self.without_closing_quote(text),
                ..*self
            }
            .starts_formula();
        };
        if (Cell {
            text: self.without_closing_quote(first),
            is_whole: true,
        })
        .starts_formula()
        {
            return true;
        }
        // With a decimal comma, `-5,1+cmd|...` is one expression.
        let next = rest.split(own).next().unwrap_or_default();
        own == ','
            && first.starts_with(SIGNS)
            && next.starts_with(|c: char| c.is_ascii_digit())
            && ((next.contains(['+', '-', '*', '/', '^', '&', '=', '<', '>'])
                && next.contains(['(', '|', '"', '\'']))
                || (!self.is_whole && next.len() == rest.len()))
    }

    /// The quote that closes a real cell is plain text under another delimiter.
    fn without_closing_quote<'t>(&self, text: &'t str) -> &'t str {
        text.strip_suffix('"')
            .filter(|_| !self.may_call())
            .unwrap_or(text)
    }

    fn may_call(&self) -> bool {
        !self.is_whole || self.text.contains(['(', '|'])
    }

    fn starts_formula(&self) -> bool {
        let text = self.text.trim_matches(is_blank);
        match text.strip_prefix(SIGNS) {
            Some(rest) => {
                !(self.is_whole && (text == "-" || text == "－" || is_unsigned_number(rest)))
            }
            None => text.starts_with(FORMULA_STARTS) || (text.is_empty() && !self.is_whole),
        }
    }
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || c.is_control() || matches!(c, '\u{200b}' | '\u{feff}')
}

fn is_digit(c: char) -> bool {
    matches!(c, '0'..='9' | '０'..='９')
}

fn is_unsigned_number(text: &str) -> bool {
    if ["inf", "infinity", "nan"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word))
    {
        return true;
    }
    let text = text
        .strip_suffix('%')
        .unwrap_or(text)
        .trim_matches(CURRENCIES)
        .trim_end();
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    digits.contains(is_digit)
        && digits
            .chars()
            .all(|c| is_digit(c) || ".,．，' \u{a0}\u{202f}".contains(c))
        && !exponent.is_empty()
        && exponent.bytes().all(|byte| byte.is_ascii_digit())
}
