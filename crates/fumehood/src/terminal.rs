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

/// Left-aligned columns. Put those that may hold wide characters last.
pub fn print_table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) {
    let rows: Vec<_> = std::iter::once(headings.map(str::to_owned))
        .chain(rows)
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    for row in rows {
        let cells: Vec<_> = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        print(inert(cells.join("  ").trim_end()));
    }
}
