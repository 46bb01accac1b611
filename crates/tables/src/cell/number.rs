//! Numbers as people write them: `1,200.50`, `1.200,50 €`, `(1,200)`, `12%`, `1.2亿`.

use std::io::Write;

/// Indexes of the two readings, by decimal mark.
pub(crate) const POINT: usize = 0;
pub(crate) const COMMA: usize = 1;

/// A longer run of digits is an identifier, and a float would not hold it.
const MAX_EXACT_DIGITS: usize = 15;
pub(crate) const POWERS_OF_TEN: [f64; MAX_EXACT_DIGITS + 1] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
];
const SCALES: [(&str, i32); 9] = [
    ("万亿", 12),
    ("千万", 7),
    ("百万", 6),
    ("亿", 8),
    ("億", 8),
    ("万", 4),
    ("萬", 4),
    ("千", 3),
    ("", 0),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Amount {
    Whole(i64),
    Real(f64),
}

impl Amount {
    #[expect(
        clippy::cast_precision_loss,
        reason = "only columns of floats keep the result"
    )]
    pub fn real(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Real(real) => real,
        }
    }

    fn negated_if(self, is_negative: bool) -> Self {
        match self {
            Self::Whole(whole) if is_negative => Self::Whole(-whole),
            Self::Real(real) if is_negative => Self::Real(-real),
            _ => self,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Number {
    pub by_mark: [Option<Amount>; 2],
    pub unit: Option<&'static str>,
    /// Whether it had a word such as 万.
    pub is_scaled: bool,
}

/// As a workbook, JSON or Parquet holds it.
pub(super) fn stored(text: &str, unit: Option<&'static str>) -> Option<Number> {
    let amount = match text.parse() {
        _ if text.len() > super::MAX_STORED_BYTES => return None,
        Ok(whole) if unit.is_none() => Amount::Whole(whole),
        // Too long for 64 bits, so only text keeps its digits.
        Err(_) if text.bytes().skip(1).all(|byte| byte.is_ascii_digit()) => return None,
        _ => Amount::Real(text.parse().ok()?),
    };
    Some(Number {
        by_mark: [Some(amount); 2],
        unit,
        is_scaled: false,
    })
}

/// The usual case, quickly: digits, with perhaps a minus and a point.
#[inline(always)]
#[expect(
    clippy::inline_always,
    reason = "its result then never passes through memory"
)]
pub(crate) fn plain(text: &[u8]) -> Option<Number> {
    let is_negative = text.first() == Some(&b'-');
    let bytes = &text[usize::from(is_negative)..];
    let mut digits = 0_i64;
    let mut point = None;
    for (index, byte) in bytes.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits.wrapping_mul(10).wrapping_add((byte - b'0').into()),
            b'.' if point.is_none() => point = Some(index),
            _ => return None,
        }
    }
    let before = point.unwrap_or(bytes.len());
    if before == 0 || (before > 1 && bytes[0] == b'0') || bytes.len() > super::MAX_TYPED_BYTES {
        return None;
    }
    let whole = Amount::Whole(digits);
    let by_mark = match point {
        None if before > MAX_EXACT_DIGITS => return None,
        None => [Some(whole.negated_if(is_negative)); 2],
        Some(_) if bytes.len() > MAX_EXACT_DIGITS + 1 => [
            Some(Amount::Real(str::from_utf8(text).ok()?.parse().ok()?)),
            None,
        ],
        Some(_) => {
            let after = bytes.len() - before - 1;
            // Both are exact, so their quotient is correctly rounded.
            let real = Amount::Real(whole.real() / POWERS_OF_TEN[after]);
            let may_be_grouped = after == 3 && before <= 3 && bytes[0] != b'0';
            [
                Some(real.negated_if(is_negative)),
                may_be_grouped.then(|| whole.negated_if(is_negative)),
            ]
        }
    };
    Some(Number {
        by_mark,
        unit: None,
        is_scaled: false,
    })
}

pub(super) fn decorated(text: &str, column_scale: i32) -> Option<Number> {
    let mut start = text.bytes().position(|byte| byte.is_ascii_digit())?;
    start -= usize::from(text[..start].ends_with('.'));
    let end = text.bytes().rposition(|byte| byte.is_ascii_digit())? + 1;
    let before = &text[..start];
    let digits = &text[start..end];
    let after = &text[end..];

    let is_sign = |letter: char| {
        matches!(letter, '(' | '-' | '−' | '+' | ')' | '（' | '）') || letter.is_whitespace()
    };
    let leading = unit(before.trim_matches(is_sign))?;
    let word = after.trim_matches(is_sign);
    let (trailing, power) = SCALES
        .iter()
        .find_map(|(scale, power)| Some((word.strip_prefix(scale)?, *power)))?;
    let unit = match (leading, unit(trailing.trim_start())?) {
        ("", "") => None,
        (only, "") | ("", only) => Some(only),
        ("¥", "元") => Some("¥"),
        _ => return None,
    };

    let is_bracketed = before.contains(['(', '（']);
    let minuses = before.matches(['-', '−']).count() + after.matches(['-', '−']).count();
    let is_telephone =
        before == "+" && digits.len() > 8 && !digits.contains(['.', ',']) && after.is_empty();
    if is_bracketed != after.contains([')', '）'])
        || minuses + usize::from(is_bracketed) > 1
        || after.contains(['+', '('])
        || is_telephone
        || digits.parse::<std::net::Ipv4Addr>().is_ok()
    {
        return None;
    }
    let shift = match (unit, power) {
        (Some("%"), 0) => -2,
        (Some("‰"), 0) => -3,
        (_, 0) => 0,
        _ => power - column_scale,
    };
    let by_mark = [('.', ','), (',', '.')].map(|(mark, group)| {
        Some(amount(digits, mark, group, shift)?.negated_if(is_bracketed || minuses == 1))
    });
    (by_mark != [None; 2]).then_some(Number {
        by_mark,
        unit,
        is_scaled: power > 0,
    })
}

/// A fixed spelling, so that no cell's text becomes a unit.
fn unit(word: &str) -> Option<&'static str> {
    const UNITS: [&str; 26] = [
        "%", "$", "€", "£", "¥", "元", "円", "₹", "₩", "₽", "‰", "US$", "HK$", "NT$", "R$", "USD",
        "EUR", "GBP", "CNY", "RMB", "JPY", "CHF", "美元", "港元", "zł", "kr",
    ];
    match word {
        "" => Some(""),
        "￥" => Some("¥"),
        "％" => Some("%"),
        "＄" => Some("$"),
        _ => UNITS
            .into_iter()
            .find(|unit| unit.as_bytes()[0] == word.as_bytes()[0] && *unit == word),
    }
}

/// The shift is applied to the digits, so that 1.1万 is exactly 11000.
fn amount(text: &str, mark: char, group: char, shift: i32) -> Option<Amount> {
    let (text, exponent) = match text.split_once(['e', 'E']) {
        Some((text, exponent)) => (text, Some(exponent.parse::<i16>().ok()?)),
        None => (text, None),
    };
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    if !is_well_grouped(whole, group) || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let mut buffer = [0; 2 * super::MAX_TYPED_BYTES];
    let mut length = 0;
    for digit in text.bytes().filter(u8::is_ascii_digit) {
        buffer[length] = digit;
        length += 1;
    }
    let power = shift + i32::from(exponent.unwrap_or(0)) - i32::try_from(fraction.len()).ok()?;
    if let (Ok(power), None) = (u32::try_from(power), exponent) {
        if length > MAX_EXACT_DIGITS && length == text.len() {
            return None;
        }
        let digits: i64 = str::from_utf8(&buffer[..length]).ok()?.parse().ok()?;
        return digits
            .checked_mul(10_i64.checked_pow(power)?)
            .map(Amount::Whole);
    }
    let mut rest = &mut buffer[length..];
    write!(rest, "e{power}").ok()?;
    let unused = rest.len();
    let real: f64 = str::from_utf8(&buffer[..buffer.len() - unused])
        .ok()?
        .parse()
        .ok()?;
    real.is_finite().then_some(Amount::Real(real))
}

/// In threes, or in India's twos before a last three.
fn is_well_grouped(whole: &str, group: char) -> bool {
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let mut parts = whole.split([group, ' ', '\u{a0}', '\u{202f}', '\'', '’']);
    let first = parts.next().unwrap_or_default();
    if !is_digits(first) || (first.starts_with('0') && whole.len() > 1) {
        return false;
    }
    let Some(last) = parts.next_back() else {
        return true;
    };
    let is_middle = |part: &str| part.len() == 3 || (part.len() == 2 && whole.contains(','));
    (1..=3).contains(&first.len())
        && last.len() == 3
        && is_digits(last)
        && parts.all(|part| is_middle(part) && is_digits(part))
}
