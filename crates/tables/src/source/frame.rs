//! The shapes in which pandas writes a table as one JSON object.

use serde_json::value::RawValue;

use super::json::{Members, Raw};

pub(super) const INDEX: &str = "index";

/// `orient="split"`, whose rows are the member `data`.
pub(super) struct Split {
    pub headings: Vec<String>,
    /// Empty if it says nothing.
    pub index: Vec<Raw>,
}

fn items(list: &RawValue) -> Option<Vec<Raw>> {
    serde_json::from_str(list.get()).ok()
}

/// The levels of a heading are joined, as in a sheet.
fn heading(value: &RawValue) -> String {
    let plain = |value: &RawValue| {
        serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned())
    };
    items(value).map_or_else(
        || plain(value),
        |levels| {
            let levels: Vec<String> = levels.iter().map(|level| plain(level)).collect();
            levels.join("_")
        },
    )
}

/// One that only counts the rows from 0 is no data.
fn unless_counting(mut index: Vec<Raw>) -> Vec<Raw> {
    if (0_u64..)
        .zip(&index)
        .all(|(row, it)| it.get().parse() == Ok(row))
    {
        index.clear();
    }
    index
}

pub(super) fn split(members: &[(String, Raw)]) -> Option<Split> {
    let member = |wanted| Some(&*members.iter().find(|(name, _)| name == wanted)?.1);
    let index = member(INDEX).and_then(items);
    let headings = match member("columns") {
        Some(columns) => items(columns)?,
        // A series.
        None if members.len() == 3 && index.is_some() && member("data").is_some() => {
            let name = member("name")?;
            match name.get() {
                "null" => Vec::new(),
                _ => vec![name.to_owned()],
            }
        }
        None => return None,
    };
    let is_heading = |it: &Raw| !it.get().starts_with('{');
    headings.iter().all(is_heading).then(|| Split {
        headings: headings.iter().map(|it| heading(it)).collect(),
        index: unless_counting(index.unwrap_or_default()),
    })
}

/// Each member is a column: a list, or an object whose keys number the rows.
pub(super) fn columns(members: Vec<(String, Raw)>) -> Option<Vec<(String, Vec<Raw>)>> {
    let mut index = None;
    let column = |(name, value): (String, Raw)| {
        let cells = items(&value).or_else(|| {
            let Members(cells) = serde_json::from_str(value.get()).ok()?;
            let (keys, cells): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
            let keys: Option<Vec<i64>> = keys.iter().map(|key| key.parse().ok()).collect();
            let keys = keys?;
            (*index.get_or_insert_with(|| keys.clone()) == keys).then_some(cells)
        })?;
        Some((name, cells))
    };
    let mut columns: Vec<_> = members.into_iter().map(column).collect::<Option<_>>()?;
    let raw = |key: i64| RawValue::from_string(key.to_string()).ok();
    let index = unless_counting(index.into_iter().flatten().filter_map(raw).collect());
    if !index.is_empty() {
        let mut name = INDEX.to_owned();
        while columns.iter().any(|(taken, _)| *taken == name) {
            name.push('_');
        }
        columns.insert(0, (name, index));
    }
    Some(columns)
}
