//! Enough of Python's tokens to follow brackets and lines, in source that may not parse.

use fumehood_types::{Message, msg};

/// CPython's own limit.
const MAX_OPEN: usize = 200;

/// Each bracket and line end outside strings and comments, with its offset.
fn marks(source: &str, mut at: usize) -> impl Iterator<Item = (usize, u8)> {
    let bytes = source.as_bytes();
    std::iter::from_fn(move || {
        loop {
            let here = at;
            let byte = *bytes.get(at)?;
            at += 1;
            match byte {
                b'(' | b'[' | b'{' | b')' | b']' | b'}' | b'\n' => return Some((here, byte)),
                b'#' => {
                    at += bytes[at..]
                        .iter()
                        .take_while(|next| **next != b'\n')
                        .count();
                }
                b'\\' if bytes.get(at) == Some(&b'\n') => at += 1,
                b'"' | b'\'' => at = end_of_string(bytes, here),
                _ => {}
            }
        }
    })
}

fn end_of_string(bytes: &[u8], start: usize) -> usize {
    let triple = [bytes[start]; 3];
    let is_triple = bytes[start..].starts_with(&triple);
    let quote = if is_triple { &triple[..] } else { &triple[..1] };
    let mut at = start + quote.len();
    while at < bytes.len() && (is_triple || bytes[at] != b'\n') {
        if bytes[at..].starts_with(quote) {
            return at + quote.len();
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    at
}

/// The offset after the line end that finishes the statement.
pub(super) fn end_of_statement(source: &str, start: usize) -> usize {
    let mut open = 0;
    for (at, mark) in marks(source, start) {
        match mark {
            b'\n' if open <= 0 => return at + 1,
            b'\n' => {}
            b'(' | b'[' | b'{' => open += 1,
            _ => open -= 1,
        }
    }
    source.len()
}

/// Spares the parser, which would grow its stack for as long as memory lasts.
pub(super) fn too_deep(source: &str) -> Option<usize> {
    let mut open = 0_usize;
    marks(source, 0).find_map(|(at, mark)| {
        match mark {
            b'\n' => {}
            b'(' | b'[' | b'{' => open += 1,
            _ => open = open.saturating_sub(1),
        }
        (open > MAX_OPEN).then_some(at)
    })
}

/// The first bracket without its partner, in CPython's words.
pub(super) fn unbalanced(source: &str) -> Option<(usize, Message)> {
    let mut open = Vec::new();
    for (at, mark) in marks(source, 0) {
        let mark = char::from(mark);
        let partner = match mark {
            '\n' => continue,
            ')' => '(',
            ']' => '[',
            '}' => '{',
            _ => {
                open.push((at, mark));
                continue;
            }
        };
        let problem = match open.pop() {
            Some((_, last)) if last == partner => continue,
            Some((_, last)) => msg!("review-bracket-mismatch", mark, last),
            None => msg!("review-bracket-unmatched", mark),
        };
        return Some((at, problem));
    }
    let (at, mark) = open.pop()?;
    Some((at, msg!("review-bracket-open", mark)))
}
