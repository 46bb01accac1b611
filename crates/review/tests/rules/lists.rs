use fumehood_types::Language::Python;
use serde_json::{Value, json};

use crate::{check, extending};

#[track_caller]
fn with(profile: &str, python: &Value, cases: &[&str]) {
    check(
        &extending(profile, &json!({"python": python})).expect("valid settings"),
        Python,
        cases,
    );
}

#[test]
fn a_list_is_replaced_extended_or_shortened() {
    let imports = |change| json!({"allowed_imports": change});
    with(
        "analyst",
        &imports(json!({"replace": ["httpx"]})),
        &["import httpx, ⟨import⟩json"],
    );
    with(
        "analyst",
        &imports(json!({"extend": ["httpx"]})),
        &["import httpx, json"],
    );
    with(
        "analyst",
        &imports(json!({"remove": ["json"]})),
        &["import csv, ⟨import⟩json"],
    );
}

#[test]
fn the_most_specific_entry_decides() {
    with(
        "standard",
        &json!({
            "blocked_imports": {"extend": ["http", "scipy.io"]},
            "allowed_imports": {"extend": ["http.cookies"]},
            "blocked_attributes": {"extend": ["os.*", "__*__"]},
            "allowed_attributes": {"extend": ["os.path", "__name__"]},
        }),
        &[
            "import http.cookies, ⟨import⟩http.client, httpx, scipy\nscipy.⟨import⟩io",
            "import os\nos.path.join('a'); os.⟨attribute⟩getcwd(); f.__name__; f.⟨attribute⟩__code__",
        ],
    );
    with(
        "analyst",
        &json!({"blocked_imports": {"extend": ["json"]}}),
        &["import ⟨import⟩json"],
    );
}

#[test]
fn an_allowlist_of_builtins_leaves_other_names_alone() {
    with(
        "standard",
        &json!({"allowed_builtins": {"replace": ["print"]}, "blocked_builtins": {"extend": ["display"]}}),
        &["print(earlier, ValueError, __name__); ⟨builtin⟩len(a); ⟨builtin⟩display(a)"],
    );
}

#[test]
fn a_setting_that_could_not_work_is_an_error() {
    let python = |setting: &str, entry: &str| json!({"python": {setting: {"extend": [entry]}}});
    for (code, advice) in [
        (
            python("allowed_imports", "socket"),
            "blocked_imports = { remove = [\"socket\"] }",
        ),
        (
            python("blocked_builtins", "os.popen"),
            "among the attributes",
        ),
        (python("blocked_attributes", "os.popen()"), "Write one name"),
        (python("blocked_imports", "node:fs"), "Write \"fs\""),
        (
            json!({"python": {"blocked_imports": ["os"]}}),
            "replaces or extends",
        ),
        (
            json!({"writable_paths": {"extend": ["output"]}}),
            "absolute path",
        ),
        (
            json!({"writable_paths": {"extend": ["/"]}}),
            "has no effect",
        ),
        (json!({"max_kib": 0}), "from 1 to 5120"),
    ] {
        let error = extending("strict", &code).unwrap_err();
        assert!(error.contains(advice), "{error}");
    }
}
