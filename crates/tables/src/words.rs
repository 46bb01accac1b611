//! The words that mark totals and notes.

use crate::row::ByteSet;

const MAX_LABEL_BYTES: usize = 80;
/// With the last bytes of 计, 計, 계, 总, 均, 值, о, ： and ）.
const TOTAL_ENDINGS: ByteSet = ByteSet::of(b"lL:)\xa1\x88\x84\xbb\x87\xbc\xbe\x9a\x89");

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
    let opening = [first | 0x20, second | 0x20];
    TOTAL_ENDINGS.has(*last) || [*b"to", *b"su", *b"ge", *b"av", *b"me"].contains(&opening)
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

/// What stands where a number is not known, and would not name a column.
pub(crate) fn says_unknown(text: &str) -> bool {
    const WORDS: &str = "unknown,withheld,redacted,undisclosed,unavailable,no data,not available,\
        not applicable,not known,not measured,not recorded,not stated,n.a.,n.d.,tbd,?,未知,不详,暂无,保密";
    WORDS.split(',').any(|word| word.eq_ignore_ascii_case(text))
}
