//! Decoding and shortening text.

use std::borrow::Cow;

use encoding_rs::UTF_8;

/// UTF-8 as editors save it, with or without a byte order mark. `None` for any other bytes.
pub fn utf8(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, has_errors) = UTF_8.decode_with_bom_removal(bytes);
    (!has_errors).then_some(text)
}

/// Code without its byte order mark: the text that is reviewed, and that an interpreter is given.
pub fn source(code: &str) -> Cow<'_, str> {
    UTF_8.decode_with_bom_removal(code.as_bytes()).0
}

/// The start of a text, marked if that is not all of it.
pub fn shortened(text: &str, max_characters: usize) -> String {
    let end = text.char_indices().nth(max_characters);
    shortened_to_bytes(text, end.map_or(text.len(), |(offset, _)| offset))
}

/// The mark is not counted.
pub fn shortened_to_bytes(text: &str, max_bytes: usize) -> String {
    let kept = &text[..text.floor_char_boundary(max_bytes)];
    let mark = if kept.len() < text.len() { "…" } else { "" };
    [kept, mark].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_text_that_lost_something_is_marked() {
        assert_eq!(shortened("销售表", 3), "销售表");
        assert_eq!(shortened("销售表", 2), "销售…");
        assert_eq!(shortened_to_bytes("销售表", 9), "销售表");
        assert_eq!(shortened_to_bytes("销售表", 8), "销售…");
    }
}
