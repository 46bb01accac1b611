//! Each case marks the findings that it expects with `⟨rule⟩`, at the very place.

mod javascript;
mod lists;
mod notebook;
mod paths;
mod properties;
mod python;

use fumehood_policy::{CodeRules, Profiles};
use fumehood_review::ReviewJob;
use fumehood_types::{Finding, Language, word};
use serde_json::{Value, json};

fn built_in(profile: &str) -> CodeRules {
    extending(profile, &json!({})).expect("a built-in profile")
}

fn extending(profile: &str, code: &Value) -> Result<CodeRules, String> {
    let settings = json!({"own": {"extends": profile, "code": code}});
    let settings = serde_json::from_value(settings).map_err(|error| error.to_string())?;
    let profiles = Profiles::new(&settings).map_err(|error| error.to_string())?;
    Ok(profiles.get(Some("own")).expect("just made").code.clone())
}

fn findings(rules: &CodeRules, language: Language, code: &str) -> Vec<Finding> {
    let (code, rules) = (code.to_owned(), rules.clone());
    ReviewJob {
        code,
        language,
        rules,
    }
    .findings()
}

#[track_caller]
fn check(rules: &CodeRules, language: Language, cases: &[&str]) {
    let mut wrong = Vec::new();
    for case in cases {
        let mut pieces = case.split('⟨');
        let mut code = pieces.next().unwrap_or_default().to_owned();
        let mut expected = Vec::new();
        for piece in pieces {
            let (rule, rest) = piece.split_once('⟩').expect("a closed mark");
            let last_line = code.rsplit('\n').next().unwrap_or_default();
            let (line, column) = (code.split('\n').count(), last_line.chars().count() + 1);
            expected.push(format!("{line}:{column} {rule}"));
            code += rest;
        }
        let found = findings(rules, language, &code);
        let place = |each: &Finding| format!("{}:{} {}", each.line, each.column, word(&each.rule));
        if found.iter().map(place).collect::<Vec<_>>() != expected {
            wrong.push(format!("{case}\n  gave {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[track_caller]
fn python(profile: &str, cases: &[&str]) {
    check(&built_in(profile), Language::Python, cases);
}
