//! Writing for a person.

use std::io::Write;

/// Our errors already include their causes, which `anyhow` would print again.
pub fn plain(error: impl std::error::Error) -> anyhow::Error {
    anyhow::anyhow!("{error}")
}

/// Unlike `println!`, this does not panic when the reader has gone, as in `| head`.
pub fn print(text: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

/// Escape sequences from a sandbox could retitle the terminal, fill the clipboard or hide text.
pub fn inert(text: &str) -> String {
    text.replace(
        |character: char| character.is_control() && !matches!(character, '\n' | '\r' | '\t'),
        "\u{fffd}",
    )
}
