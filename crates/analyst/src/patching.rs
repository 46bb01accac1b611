//! Completes a script that lacks only its usual first and last lines, which saves a repair.

use std::sync::LazyLock;

use fumehood_types::analysis::Dataset;
use regex::Regex;

use crate::describing::quoted;
use crate::results::SUMMARY;

const USUAL_IMPORTS: [(&str, &str); 7] = [
    ("math", "import math"),
    ("np", "import numpy as np"),
    ("pd", "import pandas as pd"),
    ("plt", "import matplotlib.pyplot as plt"),
    ("scipy", "import scipy"),
    ("sns", "import seaborn as sns"),
    ("stats", "from scipy import stats"),
];

static FINDINGS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^[ \t]*(summary) = |^(results?|answer) = ").expect("a constant")
});
/// Comments, strings, and names that follow a dot are skipped.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"#.*|"[^"\n]*"|'[^'\n]*'|\.\w+|(?<name>\w+)"#).expect("a constant")
});

pub(crate) fn loading_line(dataset: &Dataset) -> String {
    format!(
        "{} = pd.read_parquet({})",
        dataset.variable,
        quoted(&dataset.path)
    )
}

/// A table that the script makes itself is not loaded for it, so made-up data is still noticed.
pub(crate) fn patched(code: &str, datasets: &[Dataset]) -> String {
    let tables = datasets
        .iter()
        .map(|dataset| (dataset.variable.as_str(), loading_line(dataset)));
    let code = with_definitions(&with_saving(code), tables);
    with_definitions(
        &code,
        USUAL_IMPORTS.map(|(name, line)| (name, line.to_owned())),
    )
}

fn with_definitions<'a>(
    code: &str,
    definitions: impl IntoIterator<Item = (&'a str, String)>,
) -> String {
    let missing = definitions
        .into_iter()
        .filter(|(name, _)| is_used_undefined(name, code));
    let lines: Vec<_> = missing
        .map(|(_, line)| line)
        .chain([code.to_owned()])
        .collect();
    lines.join("\n")
}

/// Judges by the first line that has the name. A mistake costs an idle line, or a repair.
fn is_used_undefined(name: &str, code: &str) -> bool {
    let count_in = |line: &str| {
        let tokens = TOKEN.captures_iter(line);
        tokens
            .filter(|token| {
                token
                    .name("name")
                    .is_some_and(|found| found.as_str() == name)
            })
            .count()
    };
    let mut lines = code.lines().map(str::trim_start);
    let first = lines.find(|line| count_in(line) > 0 && !line.starts_with(&format!("from {name}")));
    first.is_some_and(|line| {
        let is_assigned = line
            .strip_prefix(name)
            .is_some_and(|rest| rest.trim_start().starts_with('='));
        let is_imported = line.starts_with("import ") || line.starts_with("from ");
        !is_imported && (!is_assigned || count_in(line) > 1)
    })
}

fn with_saving(code: &str) -> String {
    let names = FINDINGS
        .captures_iter(code)
        .map(|found| found.extract::<1>().1[0]);
    match names.max_by_key(|name| *name == "summary") {
        Some(name) if !code.contains("save_summary") && !code.contains(SUMMARY) => {
            format!("{code}\nsave_summary({name})")
        }
        _ => code.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_supplied_only_if_the_script_uses_it_before_making_it() {
        for (code, is_missing) in [
            ("df.sum()", true),
            ("df = df.dropna()", true),
            ("# df = 1\ndf['a'] = 1", true),
            ("from df import x\ndf.y", true),
            ("df = pd.DataFrame({'df': [1]})\ndf.sum()", false),
            ("import frames as df\ndf.sum()", false),
            ("other.df + df2", false),
        ] {
            assert_eq!(is_used_undefined("df", code), is_missing, "{code}");
        }
    }

    #[test]
    fn findings_are_saved_once() {
        let code = "if a:\n    summary = 1\nresult = 2";
        let saved = with_saving(code);
        assert_eq!(saved, format!("{code}\nsave_summary(summary)"));
        assert_eq!(with_saving(&saved), saved);
    }
}
