//! Finds the delimiter and the quoting: those under which rows are most alike and cells most
//! like values.

use std::collections::BTreeMap;

use fumehood_content::Delimiter;
use fumehood_types::text::shortened;
use fumehood_types::{InspectOptions, Message, TableFault, msg};

use super::split::{Dialect, Splitter};
use crate::cell::{Class, Reading};
use crate::report::share;
use crate::row::Row;
use crate::stop::{Outcome, refuse};

const SAMPLE_ROWS: usize = 200;
/// Each with its prior weight.
const USUAL: [(u8, f64); 4] = [(b',', 1.0), (b';', 1.0), (b'\t', 1.1), (b'|', 0.9)];
/// Ordinary text holds these, so they must split nearly every row alike.
const RARE: [(u8, f64); 6] = [
    (0x1f, 1.0),
    (b'#', 0.6),
    (b'^', 0.6),
    (b'~', 0.6),
    (b':', 0.4),
    (b' ', 0.4),
];

pub(super) struct Detected {
    pub dialect: Dialect,
    /// Excel's `sep=;`, which is no row.
    pub has_declaration: bool,
    /// Another delimiter that fits nearly as well.
    pub rival: Option<u8>,
}

pub(crate) fn chosen_delimiter(options: &InspectOptions) -> Result<Option<u8>, Message> {
    let Some(given) = &options.delimiter else {
        return Ok(None);
    };
    match given.as_bytes() {
        b"tab" | b"\\t" => Ok(Some(b'\t')),
        [byte] if !byte.is_ascii_alphanumeric() && !b"\"\r\n".contains(byte) => Ok(Some(*byte)),
        _ => Err(msg!("table-bad-delimiter", given = shortened(given, 40))),
    }
}

pub(super) fn detect(
    text: &str,
    is_whole: bool,
    is_named_tsv: bool,
    options: &InspectOptions,
) -> Outcome<Detected> {
    let declared = declared_delimiter(text);
    let (best, rival) = match chosen_delimiter(options).ok().flatten().or(declared) {
        Some(delimiter) => (Fit::best(text, is_whole, delimiter), None),
        None => search(text, is_whole, is_named_tsv, &RARE),
    };
    match rival {
        Some(rival) if best.ties_with(&rival) && !is_named_tsv => {
            let [first, second] =
                [best, rival].map(|fit| format!("{:?}", char::from(fit.dialect.delimiter)));
            let message = msg!("table-two-delimiters", first, second);
            refuse(TableFault::AmbiguousDelimiter, message)
        }
        _ => Ok(Detected {
            dialect: best.dialect,
            has_declaration: declared.is_some(),
            rival: rival.map(|rival| rival.dialect.delimiter),
        }),
    }
}

/// For an export, which has nobody to settle a tie, and which no spreadsheet splits at a rare sign.
pub fn usual_delimiter(text: &str, is_whole: bool, is_named_tsv: bool) -> Delimiter {
    let declared = declared_delimiter(text);
    let found = || {
        search(text, is_whole, is_named_tsv, &[])
            .0
            .dialect
            .delimiter
    };
    Delimiter {
        sign: declared.unwrap_or_else(found),
        is_declared: declared.is_some(),
    }
}

fn declared_delimiter(text: &str) -> Option<u8> {
    let first_line = text.split(['\r', '\n']).next()?;
    match first_line.trim_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', sign, rest @ ..]
            if sign.is_ascii() && rest.iter().all(|byte| byte == sign) =>
        {
            Some(*sign)
        }
        _ => None,
    }
}

/// The best fit, and another that is nearly as good.
fn search(
    text: &str,
    is_whole: bool,
    is_named_tsv: bool,
    rare: &[(u8, f64)],
) -> (Fit, Option<Fit>) {
    let fit = |delimiter| Fit::best(text, is_whole, delimiter);
    if is_one_column_of_numbers(text) {
        return (fit(b';'), None);
    }
    // A sign that is absent splits nothing, and needs no measuring.
    let is_present = |(sign, _): &&(u8, f64)| text.as_bytes().contains(sign);
    let usual = USUAL
        .iter()
        .filter(is_present)
        .map(|(sign, prior)| (fit(*sign), *prior));
    let rare = rare.iter().filter(is_present).map(|(sign, prior)| {
        // Chance does not put a sign between quoted cells.
        let fit = fit(*sign);
        let is_attested = fit.quoted_cells > 0.3 && *sign != b' ';
        (fit, if is_attested { 1.0 } else { *prior })
    });
    let mut ranked: Vec<_> = usual
        .filter(|(fit, _)| fit.split_rows >= 0.3)
        .chain(rare.filter(|(fit, _)| fit.is_beyond_chance()))
        .map(|(fit, prior)| {
            let is_named = is_named_tsv && fit.dialect.delimiter == b'\t';
            (fit.score() * if is_named { 2.0 } else { prior }, fit)
        })
        .collect();
    ranked.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    let mut ranked = ranked.into_iter();
    let Some((score, best)) = ranked.next() else {
        return (fit(if is_named_tsv { b'\t' } else { b',' }), None);
    };
    let rival = ranked
        .next()
        .filter(|(second, next)| *second > score * 0.85 || (best.ties_with(next) && !is_named_tsv));
    (best, rival.map(|(_, rival)| rival))
}

/// One heading above lines such as `1,5`, whose commas split nothing.
fn is_one_column_of_numbers(text: &str) -> bool {
    let lines = || {
        text.lines()
            .filter(|line| !line.trim().is_empty())
            .take(SAMPLE_ROWS)
    };
    let is_number = |line: &str| Reading::of_text(line.trim(), 0).class() == Some(Class::Number);
    lines()
        .next()
        .is_some_and(|heading| !heading.contains(',') && !is_number(heading))
        && lines().any(|line| line.contains(','))
        && lines().skip(1).all(is_number)
}

/// How a sample reads under one dialect. The floats are shares of its rows or cells.
struct Fit {
    dialect: Dialect,
    rows: usize,
    /// The commonest length of the rows that it splits.
    width: usize,
    /// It ends rows, and separates nothing.
    only_trails: bool,
    alike_rows: f64,
    split_rows: f64,
    typed_cells: f64,
    /// Those that seem to hold another delimiter, or half of a quotation.
    odd_cells: f64,
    quoted_cells: f64,
    stray_rows: f64,
}

impl Fit {
    fn best(text: &str, is_whole: bool, delimiter: u8) -> Self {
        let under = |quote, has_escapes| {
            Self::measure(
                text,
                is_whole,
                Dialect {
                    delimiter,
                    quote,
                    has_escapes,
                },
            )
        };
        let mut best = under(b'"', false);
        if best.stray_rows > 0.0 && text.contains("\\\"") {
            let escaped = under(b'"', true);
            if escaped.stray_rows < best.stray_rows {
                best = escaped;
            }
        }
        if text.contains('\'') && delimiter != b'\'' {
            let single = under(b'\'', text.contains("\\'"));
            if single.quoted_cells > best.quoted_cells
                && single.alike_rows >= best.alike_rows
                && (single.quoted_cells > 0.1 || single.alike_rows > best.alike_rows)
            {
                best = single;
            }
        }
        best
    }

    fn measure(mut text: &str, is_whole: bool, dialect: Dialect) -> Self {
        let mut splitter = Splitter::new(dialect);
        let mut row = Row::default();
        let mut widths = BTreeMap::<usize, usize>::new();
        let mut rows = 0;
        let mut strays = 0;
        let mut cells = 0;
        let mut typed = 0;
        let mut odd = 0;
        let mut quoted = 0;
        let is_comment = |text: &str| text.starts_with('#') && dialect.delimiter != b'#';
        let has_data = text
            .lines()
            .any(|line| !line.is_empty() && !is_comment(line));
        let mut only_trails = true;
        while rows < SAMPLE_ROWS {
            row.restart(0);
            // A first row may be longer than the sample.
            let Some(used) = splitter.split(text, is_whole, &mut row).or_else(|| {
                row.restart(0);
                (rows == 0).then(|| splitter.split(text, true, &mut row))?
            }) else {
                break;
            };
            let is_skipped = (row.is_blank() && row.len() == 1) || (has_data && is_comment(text));
            text = &text[used..];
            if is_skipped {
                continue;
            }
            rows += 1;
            *widths.entry(row.len()).or_default() += 1;
            strays += usize::from(splitter.has_stray_quote);
            quoted += splitter.quoted_fields;
            cells += row.len();
            only_trails &= row.len() <= 2 && !row.has(1);
            let mut oddities = 0;
            for cell in row.cells() {
                let reading = Reading::of(cell, 0);
                typed += usize::from(reading.is_typed());
                oddities += usize::from(reading == Reading::Text && is_odd(cell.text));
            }
            // Within quotes anything is at home.
            odd += oddities.saturating_sub(splitter.quoted_fields);
        }
        let unsplit = widths.remove(&1).unwrap_or(0);
        let (width, alike) = widths
            .into_iter()
            .max_by_key(|(_, count)| *count)
            .unwrap_or((1, 0));
        Self {
            dialect,
            rows,
            width,
            only_trails,
            alike_rows: share(alike, rows),
            split_rows: share(rows - unsplit, rows),
            typed_cells: share(typed, cells),
            odd_cells: share(odd, cells),
            quoted_cells: share(quoted, cells),
            stray_rows: share(strays, rows),
        }
    }

    fn score(&self) -> f64 {
        let regularity = f64::midpoint(self.alike_rows, self.split_rows);
        let cleanness = (1.0 - 0.8 * self.odd_cells) * (1.0 - 0.5 * self.stray_rows);
        let evidence = 1.0 + 0.3 * (self.typed_cells + self.quoted_cells).min(1.0);
        let width = if self.only_trails { 1 } else { self.width };
        regularity * cleanness * evidence * (1.0 - share(1, width + 1))
    }

    fn is_beyond_chance(&self) -> bool {
        let has_values = self.typed_cells + self.quoted_cells > 0.45;
        self.rows > 1
            && self.alike_rows >= 0.9
            && match self.dialect.delimiter {
                // Times and names split evenly too, but their heading does not.
                b' ' => has_values && self.split_rows >= 1.0,
                b':' => self.width > 2 && self.split_rows >= 1.0,
                _ => true,
            }
    }

    fn ties_with(&self, other: &Self) -> bool {
        let evidence = |fit: &Self| (fit.width, fit.typed_cells, fit.quoted_cells, fit.odd_cells);
        let is_usual = |fit: &Self| USUAL.iter().any(|(sign, _)| *sign == fit.dialect.delimiter);
        self.alike_rows.min(other.alike_rows) >= 1.0
            && is_usual(self)
            && is_usual(other)
            && evidence(self) == evidence(other)
    }
}

/// In prose a space follows a comma or a semicolon.
fn is_odd(text: &str) -> bool {
    text.contains(['\t', '|'])
        || text.starts_with('"') != text.ends_with('"')
        || text
            .split([',', ';'])
            .skip(1)
            .any(|after| !after.starts_with(' '))
}
