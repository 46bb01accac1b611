//! A chart's data in E2B's shape. It comes from the sandbox, so any part may be missing.

use serde_json::{Map, Value, json};

/// A point grows when it is converted, so these bounds cannot be left to the sandbox.
const MAX_NAME_CHARACTERS: usize = 256;
const MAX_VALUES: usize = 60_000;

/// `None` for a chart larger than any that the guest program describes.
pub(super) fn convert(chart: &Value) -> Option<Value> {
    (size(chart) <= MAX_VALUES).then(|| reshape(chart))
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(members) => members.values().map(size).sum(),
        _ => 0,
    }
}

fn reshape(chart: &Value) -> Value {
    let series = items(&chart["series"]);
    let subplots = items(&chart["subplots"]);
    let numbered = series.iter().enumerate();
    let clouds = |word| {
        let each = numbered.clone().map(|(at, one)| points(one, word, at));
        each.collect::<Vec<_>>()
    };
    let (kind, elements) = match chart["kind"].as_str().unwrap_or_default() {
        "line" => ("line", clouds("Line")),
        "scatter" => ("scatter", clouds("Dataset")),
        "bar" => ("bar", numbered.flat_map(bars).collect()),
        "pie" => ("pie", series.iter().map(slice).collect()),
        "box" => ("box_and_whisker", series.to_vec()),
        "subplots" => ("superchart", subplots.iter().map(reshape).collect()),
        _ => ("unknown", Vec::new()),
    };
    let mut fields = Map::new();
    // E2B calls the axis of the categories x, whichever way the bars point.
    let axes = match chart["orientation"].as_str() {
        Some("horizontal") => [("x", "y_axis"), ("y", "x_axis")],
        _ => [("x", "x_axis"), ("y", "y_axis")],
    };
    for (name, axis) in axes.map(|(name, ours)| (name, &chart[ours])) {
        let mut set =
            |field: &str, value: &Value| fields.insert(format!("{name}_{field}"), value.clone());
        if matches!(kind, "line" | "scatter" | "bar" | "box_and_whisker") {
            set("label", &axis["label"]);
            set("unit", &json!(axis["label"].as_str().and_then(unit)));
        }
        if matches!(kind, "line" | "scatter") {
            for field in ["scale", "ticks", "tick_labels"] {
                set(field, &axis[field]);
            }
        }
    }
    let mut converted = Value::from(fields);
    converted["type"] = kind.into();
    converted["title"] = chart["title"].clone();
    converted["elements"] = elements.into();
    if chart["truncated"] == true {
        converted["truncated"] = true.into();
    }
    converted
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn name(series: &Value, word: &str, at: usize) -> String {
    match series["label"].as_str() {
        Some(label) => label.chars().take(MAX_NAME_CHARACTERS).collect(),
        None => format!("{word} {at}"),
    }
}

fn points(series: &Value, word: &str, at: usize) -> Value {
    json!({"label": name(series, word, at), "points": items(&series["points"])})
}

/// A line drawn over the bars has no place in E2B's chart.
fn bars((at, series): (usize, &Value)) -> Vec<Value> {
    let group = name(series, "Group", at);
    let pairs = items(&series["points"]).iter();
    let bar = |pair: &Value| {
        let label = pair[0]
            .as_str()
            .map_or_else(|| pair[0].to_string(), str::to_owned);
        json!({"label": label, "group": group, "value": pair[1]})
    };
    pairs.filter(|_| series["kind"] == "bar").map(bar).collect()
}

fn slice(series: &Value) -> Value {
    let label = series["label"].as_str().unwrap_or_default();
    json!({"label": label, "angle": series["angle"], "radius": series["radius"]})
}

/// The `s` of `Time (s)` or `Time [s]`.
fn unit(label: &str) -> Option<&str> {
    let between = |open: &str, close: char| Some(label.split_once(open)?.1.split_once(close)?.0);
    between(" (", ')').or_else(|| between("[", ']'))
}
