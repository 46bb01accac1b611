//! The words that mark totals, notes and units.

use crate::row::clipped;

const MAX_LABEL_BYTES: usize = 80;
const MAX_UNIT_CHARACTERS: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TotalLabel {
    /// Only after a total is it more than a category.
    Average,
    /// `Total sales`, or `Total Recall`.
    Opening,
    /// `East Total`.
    Closing,
    /// `Total`, which is also a company.
    Bare,
    Certain,
}

/// This is asked of every cell, so it looks only at the ends.
#[inline]
pub(crate) fn may_label_total(text: &[u8]) -> bool {
    let [first, second, .., last] = text else {
        return false;
    };
    if first.is_ascii_digit() && last.is_ascii_digit() {
        return false;
    }
    let opening = [first | 0x20, second | 0x20];
    // The last bytes of 计, 計, 계, 总, 均, 值, о, ： and ）.
    matches!(
        last,
        b'l' | b'L' | b':' | b')' | 0xa1 | 0x88 | 0x84 | 0xbb | 0x87 | 0xbc | 0xbe | 0x9a | 0x89
    ) || matches!(&opening, b"to" | b"su" | b"ge" | b"av" | b"me")
}

pub(crate) fn total_label(text: &str) -> Option<TotalLabel> {
    if text.len() > MAX_LABEL_BYTES || !may_label_total(text.as_bytes()) {
        return None;
    }
    let text = text.trim_end_matches([':', '：', ' ']);
    let is = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if !text.is_ascii() {
        // Forms pad short labels, as in `合　计`, and add units, as in `合计（元）`.
        let label = if text.ends_with([')', '）']) {
            text.split(['(', '（']).next()?
        } else {
            text
        };
        let mut letters = label.chars().rev().filter(|letter| !letter.is_whitespace());
        match (letters.next(), letters.next()) {
            (Some('计' | '計'), Some('合' | '小' | '总' | '總' | '総' | '共'))
            | (Some('계'), Some('합' | '소' | '총')) => return Some(TotalLabel::Certain),
            (Some('总'), Some('汇')) => return Some(TotalLabel::Closing),
            _ if is(&["平均", "平均值"]) => return Some(TotalLabel::Average),
            _ if is(&["Итого", "Всего"]) => return Some(TotalLabel::Certain),
            _ => {}
        }
    }
    let opens = |word: &str| {
        text.get(..word.len())
            .is_some_and(|it| it.eq_ignore_ascii_case(word))
    };
    let closes = |word: &str| {
        let end = text
            .len()
            .checked_sub(word.len())
            .and_then(|start| text.get(start..));
        end.is_some_and(|it| it.eq_ignore_ascii_case(word))
    };
    if opens("subtotal") || closes("subtotal") || is(&["sub-total", "sub total", "grand total"]) {
        Some(TotalLabel::Certain)
    } else if is(&[
        "total", "totals", "sum", "summe", "gesamt", "totale", "totaal",
    ]) {
        Some(TotalLabel::Bare)
    } else if closes(" total") {
        Some(TotalLabel::Closing)
    } else if opens("total ") {
        Some(TotalLabel::Opening)
    } else {
        is(&["average", "mean"]).then_some(TotalLabel::Average)
    }
}

/// Such as `Source: …`, `备注：` or `* estimated`.
pub(crate) fn opens_note(text: &str) -> bool {
    const OPENINGS: [&str; 11] = [
        "#",
        "*",
        "※",
        "©",
        "//",
        "```",
        "备注",
        "说明",
        "数据来源",
        "资料来源",
        "制表",
    ];
    OPENINGS.iter().any(|opening| text.starts_with(opening)) || is_caption(text)
}

/// A label and a colon, which a time or an address is not.
pub(crate) fn is_caption(text: &str) -> bool {
    text.contains('：') || text.contains(": ") || text.ends_with(':')
}

/// The unit in a line such as `单位：万元` or `Revenue (in thousands of USD)`.
pub(crate) fn stated_unit(text: &str) -> Option<String> {
    // 单位 also means the organisation that made the table.
    const MEASURES: [char; 17] = [
        '元', '円', '万', '萬', '亿', '億', '千', '吨', '克', '斤', '米', '人', '个', '件', '台',
        '户', '%',
    ];
    let lower = text.to_ascii_lowercase();
    let after = |label: &str| {
        lower.match_indices(label).find_map(|(start, _)| {
            let rest = text[start + label.len()..]
                .trim_start()
                .strip_prefix([':', '：'])?;
            let unit = rest.split([')', '）', ';', '；']).next()?.trim();
            let is_chinese = !label.is_ascii();
            let unit = if is_chinese {
                unit.split_whitespace().next()?
            } else {
                unit
            };
            let is_measure = unit.ends_with(MEASURES) || unit.starts_with(['万', '亿', '千']);
            (!unit.is_empty() && (is_measure || !is_chinese)).then_some(unit)
        })
    };
    let scale = || {
        let scales = ["in thousands", "in millions", "in billions"];
        let start = scales.iter().find_map(|words| lower.find(words))?;
        text[start + "in ".len()..]
            .split([')', ',', ';', '.'])
            .next()
    };
    let labelled = ["单位", "單位", "単位", "units", "unit"]
        .into_iter()
        .find_map(after);
    Some(clipped(
        labelled.or_else(scale)?.trim(),
        MAX_UNIT_CHARACTERS,
    ))
}

/// The power of ten in a unit or a heading, such as 4 for `收入（万元）`.
pub(crate) fn scale_in(text: &str) -> Option<i32> {
    const SCALES: [(&str, i32); 8] = [
        ("万亿", 12),
        ("千万", 7),
        ("百万", 6),
        ("亿", 8),
        ("億", 8),
        ("万", 4),
        ("萬", 4),
        ("千元", 3),
    ];
    SCALES
        .iter()
        .find(|(word, _)| text.contains(word))
        .map(|(_, power)| *power)
}
