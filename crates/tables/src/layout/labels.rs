//! One label for each column, from a header of any depth.

use fumehood_content::MergedCells;

use crate::row::Row;

/// The headings over each column, from the top.
pub(super) fn headings(levels: &[Row], merged: &[MergedCells]) -> Vec<Vec<String>> {
    let width = levels.iter().map(Row::extent).max().unwrap_or(0);
    let label = |column| {
        let mut parts: Vec<_> = (0..levels.len())
            .map(|level| covering(&levels[level..], column, merged))
            .filter(|part| !part.is_empty())
            .collect();
        parts.dedup();
        // Headings are wrapped and padded to fit their cells.
        let unwrapped = |part: &str| part.split_whitespace().collect::<Vec<_>>().join(" ");
        parts.into_iter().map(unwrapped).collect()
    };
    (0..width).map(label).collect()
}

/// The text that the first of these levels has over a column.
fn covering<'a>(levels: &'a [Row], column: usize, merged: &[MergedCells]) -> &'a str {
    let row = &levels[0];
    let below = &levels[1..];
    let is_divided = |column| below.iter().any(|row| row.has(column));
    let start = if row.has(column) || !is_divided(column) {
        Some(column)
    } else if merged.is_empty() {
        (0..column)
            .rfind(|left| row.has(*left))
            .filter(|left| is_divided(*left))
    } else {
        let covers =
            |area: &&MergedCells| area.rows.contains(&row.number) && area.columns.contains(&column);
        merged.iter().find(covers).map(|area| *area.columns.start())
    };
    start.map_or("", |start| row.cell(start).text)
}
