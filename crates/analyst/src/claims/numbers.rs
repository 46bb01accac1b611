//! Finds the numbers in a text, as people write them in English and Chinese.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// Longer words first, so that `万亿` is not read as `万`.
const SCALES: [(&str, f64); 16] = [
    ("万亿", 1e12),
    ("千万", 1e7),
    ("百万", 1e6),
    ("亿", 1e8),
    ("億", 1e8),
    ("万", 1e4),
    ("萬", 1e4),
    ("千", 1e3),
    ("trillion", 1e12),
    ("billion", 1e9),
    ("million", 1e6),
    ("thousand", 1e3),
    ("bn", 1e9),
    ("B", 1e9),
    ("M", 1e6),
    ("k", 1e3),
];

static WRITTEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?<minus>[-−][$€£¥￥]?)?(?<digits>[0-9０-９]+(?:[.,．][0-9０-９]+)*|\.[0-9]+)(?:[eE](?<exponent>[-+]?[0-9]{1,3}))?",
        r"(?: ?(?<scale>万亿|千万|百万|[亿億万萬千]|(?i:trillion|billion|million|thousand)|(?:bn|[BMKk])(?-u:\b)))?",
        r"(?<percent> ?(?:[%％]|(?i:per ?cent)|个百分点))?",
        r"|(?<share>百分之)?(?<han>[一二两三四五六七八九十][零一二两三四五六七八九十百千万亿]*(?:点[零一二三四五六七八九]+)?)",
    ))
    .expect("a constant")
});
static GROUPED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^([0-9]{1,3}(,[0-9]{3})+|[0-9]*)(\.[0-9]+)?$").expect("a constant")
});
static CONTINENTAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^([0-9]{1,3}(\.[0-9]{3})+|[0-9]+)(,[0-9]+)?$").expect("a constant")
});

#[derive(Clone, Debug)]
pub(super) struct Number {
    /// In bytes.
    pub place: Range<usize>,
    /// With its scale and its sign.
    pub value: f64,
    /// How far the number that was rounded to this can be from it.
    pub tolerance: f64,
    pub is_percentage: bool,
}

pub(super) fn find(text: &str) -> Vec<Number> {
    let mut numbers = Vec::new();
    for found in WRITTEN.captures_iter(text) {
        let whole = found.get(0).map(|whole| whole.range()).unwrap_or_default();
        if let Some(han) = found.name("han") {
            // Small ones are mostly parts of words, as in 一共 and 十分.
            let is_percentage = found.name("share").is_some();
            if is_percentage || han.as_str().contains(['百', '千', '万', '亿']) {
                numbers.extend(number(&in_digits(han.as_str()), 1.0, whole, is_percentage));
            }
            continue;
        }
        let Some(digits) = found.name("digits") else {
            continue;
        };
        let follows =
            |start: usize, is_joined: fn(char) -> bool| text[..start].ends_with(is_joined);
        // Q3 and file_2 are names, and the hyphen in 2024-06 is no sign.
        if is_start_of_name(&text[..digits.start()]) && !digits.as_str().starts_with('.') {
            continue;
        }
        let is_negative = found.name("minus").is_some()
            && !follows(whole.start, |before| {
                before.is_ascii_alphanumeric() || "%-".contains(before)
            });
        let exponent = found
            .name("exponent")
            .and_then(|text| text.as_str().parse().ok())
            .unwrap_or(0);
        let scale = found
            .name("scale")
            .and_then(|word| scale_of(word.as_str()))
            .unwrap_or(1.0)
            * 10_f64.powi(exponent);
        let (place, factor) = if is_negative {
            (whole, -scale)
        } else {
            (digits.start()..whole.end, scale)
        };
        let is_sentence_end =
            digits.as_str().starts_with('.') && follows(digits.start(), char::is_alphanumeric);
        let plain: String = digits
            .as_str()
            .chars()
            .skip(usize::from(is_sentence_end))
            .map(narrow)
            .collect();
        let is_percentage = found.name("percent").is_some();
        if GROUPED.is_match(&plain) {
            numbers.extend(number(
                &plain.replace(',', ""),
                factor,
                place,
                is_percentage,
            ));
        } else if CONTINENTAL.is_match(&plain) {
            numbers.extend(number(
                &plain.replace('.', "").replace(',', "."),
                factor,
                place,
                is_percentage,
            ));
        } else {
            // A list or a date, such as 1.5,2.25 or 2024.6.15.
            let separator = if plain.contains(',') { ',' } else { '.' };
            numbers.extend(
                plain
                    .split(separator)
                    .filter_map(|part| number(part, 1.0, place.clone(), false)),
            );
        }
    }
    numbers
}

/// A currency's code, or the underscores of emphasis, may touch a number.
fn is_start_of_name(before: &str) -> bool {
    const CURRENCIES: [&str; 14] = [
        "AUD", "CAD", "CHF", "CNY", "EUR", "GBP", "HKD", "INR", "JPY", "KRW", "RMB", "SGD", "TWD",
        "USD",
    ];
    let word = before.trim_end_matches('_');
    let is_letter = if word.len() < before.len() {
        char::is_ascii_alphanumeric
    } else {
        char::is_ascii_alphabetic
    };
    word.ends_with(|last| is_letter(&last)) && !CURRENCIES.iter().any(|code| before.ends_with(code))
}

fn number(digits: &str, factor: f64, place: Range<usize>, is_percentage: bool) -> Option<Number> {
    const MOST_FOR_ROUND_NUMBERS: f64 = 0.05;
    let value: f64 = digits.parse().ok()?;
    let power = |count: usize| 10_f64.powi(i32::try_from(count).unwrap_or(i32::MAX));
    let tolerance = match (
        digits.split_once('.'),
        digits.len() - digits.trim_end_matches('0').len(),
    ) {
        (Some((_, decimals)), _) => 0.5 / power(decimals.len()),
        // 12,000 can stand for 12,448, but 100 not for 149.
        (None, zeros @ 2..) => (0.5 * power(zeros)).min(value * MOST_FOR_ROUND_NUMBERS),
        (None, _) => 0.5,
    };
    Some(Number {
        place,
        value: value * factor,
        tolerance: tolerance * factor.abs(),
        is_percentage,
    })
}

fn narrow(character: char) -> char {
    match character {
        '０'..='９' | '．' => char::from_u32(u32::from(character) - 0xFEE0).unwrap_or(character),
        other => other,
    }
}

fn scale_of(word: &str) -> Option<f64> {
    SCALES
        .into_iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(word))
        .map(|(_, scale)| scale)
}

/// The first scale that a text names, as `万元` and `in thousands` do.
pub(crate) fn scale_in(text: &str) -> Option<f64> {
    let text = text.to_lowercase();
    SCALES
        .into_iter()
        .find(|(word, _)| word.len() > 2 && text.contains(word))
        .map(|(_, scale)| scale)
}

/// `三百二十万` as `3200000`.
fn in_digits(han: &str) -> String {
    let digit = |character| {
        "零一二三四五六七八九"
            .chars()
            .zip(0_u64..)
            .chain([('两', 2)])
            .find(|(known, _)| *known == character)
            .map(|(_, value)| value)
    };
    let (whole, decimals) = han.split_once('点').unwrap_or((han, ""));
    let mut total = 0_u64;
    let mut section = 0_u64;
    let mut last = 0_u64;
    for character in whole.chars() {
        let mut add = |unit: u64| (section, last) = (section.saturating_add(last.max(1) * unit), 0);
        match character {
            '十' => add(10),
            '百' => add(100),
            '千' => add(1000),
            '万' => (section, last) = (section.saturating_add(last).saturating_mul(10_000), 0),
            '亿' => {
                total = total
                    .saturating_add(section)
                    .saturating_add(last)
                    .saturating_mul(100_000_000);
                section = 0;
                last = 0;
            }
            other => last = digit(other).unwrap_or(0),
        }
    }
    let whole = total.saturating_add(section).saturating_add(last);
    let decimals: String = decimals
        .chars()
        .filter_map(digit)
        .map(|value| value.to_string())
        .collect();
    if decimals.is_empty() {
        whole.to_string()
    } else {
        format!("{whole}.{decimals}")
    }
}
