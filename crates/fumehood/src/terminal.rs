//! Writing for a person.

use std::fmt::Display;
use std::io::Write;

use fumehood_types::Locale;

/// Our errors already include their causes, which `anyhow` would print again.
pub fn plain(error: impl std::error::Error + Send + Sync + 'static) -> anyhow::Error {
    anyhow::Error::msg(error)
}

pub fn locale() -> Locale {
    let mut names = ["LC_ALL", "LC_MESSAGES", "LANG"]
        .into_iter()
        .flat_map(std::env::var);
    Locale::named(&names.find(|name| !name.is_empty()).unwrap_or_default())
}

/// `text` with its messages in the language of the user's locale.
pub fn localised(text: impl Display) -> String {
    locale().show(text)
}

/// A line on standard error.
pub fn note(text: impl Display) {
    eprintln!("{}", inert(&localised(text)));
}

/// Unlike `println!`, this does not panic when the reader has gone, as in `| head`.
pub fn print(text: impl Display) {
    let _ = writeln!(std::io::stdout(), "{}", localised(text));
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
