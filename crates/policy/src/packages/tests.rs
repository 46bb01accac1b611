use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

fn rules(settings: serde_json::Value) -> Result<PackageRules, Error> {
    PackageRules::default().with(&serde_json::from_value(settings).unwrap())
}

fn listing(mode: &str, pip: &[&str], npm: &[&str]) -> PackageRules {
    let list =
        |entries| json!({"allowed": {"replace": entries}, "blocked": {"replace": ["bad-*"]}});
    rules(json!({"mode": mode, "pip": list(pip), "npm": list(npm)})).unwrap()
}

fn verdict(rules: &PackageRules, manager: PackageManager, text: &str) -> String {
    match rules.judge(&Requirement::parse(manager, text).unwrap()) {
        Permission::Granted(granted) => granted.to_string(),
        Permission::NeedsApproval => "ask".to_owned(),
        Permission::Refused(reason) => reason.into(),
    }
}

#[test]
fn requirements_are_normalised() {
    for (manager, text, normal) in [
        (Pip, " Ruamel_.YAML ", "ruamel-yaml"),
        (Pip, "a [B_c, d] >= 1.0, < 2", "a[b-c,d]>=1.0,<2"),
        (Pip, "a==1.*", "a==1.*"),
        (Npm, "@a/b@^1.2 || 3", "@a/b@^1.2 || 3"),
        (Npm, "JSONStream@latest", "JSONStream"),
        (Npm, "chart.js@next", "chart.js@next"),
    ] {
        assert_eq!(
            Requirement::parse(manager, text).unwrap().to_string(),
            normal
        );
    }
}

#[test]
fn only_registry_requirements_parse() {
    let either = [
        "",
        ".",
        "..",
        "./a",
        "/a",
        "a/b",
        "-e",
        "--pre",
        "a\nb",
        "a.tar.gz",
        "git+https://a.test/b",
        "ａ",
    ];
    let pip = [
        "a @ https://a.test/b",
        "a --hash=x",
        "a==1 --pre",
        "a;python_version>'3'",
        "a[",
        "a[-r]",
        "a==1#",
        "a.whl",
    ];
    let npm = [
        "a@npm:b",
        "a@file:b",
        "a@b/c",
        "a@.",
        "a@..",
        "a@~/b",
        "a@b.tgz",
        "@a",
        "@a/../b",
        "@/a",
        "node_modules",
        ".bin",
    ];
    for (manager, texts) in [(Pip, &either[..]), (Npm, &either), (Pip, &pip), (Npm, &npm)] {
        for text in texts {
            assert!(Requirement::parse(manager, text).is_err(), "{text:?}");
        }
    }
}

#[test]
fn a_list_holds_a_request_to_its_versions() {
    let rules = listing(
        "allow_list",
        &["a", "b", "b<2", "types-*"],
        &["@types/*", "c@^1"],
    );
    for (manager, text, expected) in [
        (Pip, "A[x]>1", "a[x]>1"),
        (Pip, "b", "b<2"),
        (Pip, "b==1.5", "b==1.5"),
        (Pip, "b==2", "this profile allows only b<2"),
        (Pip, "types_toml", "types-toml"),
        (Pip, "c", "it is not on this profile's list"),
        (Npm, "@types/node", "@types/node"),
        (Npm, "c", "c@^1"),
        (Npm, "c@2.0.0", "this profile allows only c@^1"),
    ] {
        assert_eq!(verdict(&rules, manager, text), expected);
    }
}

#[test]
fn approval_is_asked_for_what_is_neither_listed_nor_blocked() {
    let rules = listing("approval", &["a<2"], &[]);
    let verdicts = ["a", "a>1", "b", "Bad_One"].map(|text| verdict(&rules, Pip, text));
    assert_eq!(
        verdicts,
        ["a<2", "ask", "ask", "the operator has blocked it"]
    );
}

#[test]
fn dependencies_need_pins_only_in_the_pinned_mode() {
    let admits = |rules: &PackageRules, name, version| {
        rules
            .admit(&Requirement::exactly(Npm, name, version).unwrap(), true)
            .is_ok()
    };
    let [pinned, listed] =
        ["pinned", "allow_list"].map(|mode| listing(mode, &[], &["a@1.0.0", "a@2.0.0"]));
    assert!(admits(&pinned, "a", "1.0.0") && admits(&pinned, "a", "2.0.0"));
    assert!(!admits(&pinned, "a", "3.0.0") && !admits(&pinned, "b", "1.0.0"));
    assert!(admits(&listed, "b", "1.0.0") && !admits(&listed, "bad-b", "1.0.0"));
}

#[test]
fn a_model_is_told_what_it_can_install() {
    assert_eq!(
        listing("allow_list", &["a", "b<2"], &[]).offer(),
        ["`pip install` can add only a and b<2."]
    );
    assert_eq!(
        listing("approval", &[], &[]).offer()[1],
        "`npm install` waits for a person's approval."
    );
}

#[test]
fn mistaken_settings_are_named_and_passwords_are_not() {
    for (settings, cause) in [
        (json!({"mode": "mirror"}), "needs packages.pip.index"),
        (
            json!({"mode": "pinned", "pip": {"allowed": {"extend": ["a>1"]}}}),
            "exact version for a>1",
        ),
        (json!({"pip": {"wheel_dir": "wheels"}}), "absolute path"),
        (
            json!({"npm": {"blocked": {"extend": ["./a"]}}}),
            "in packages.npm",
        ),
        (
            json!({"npm": {"registry": "ftp://me:hunter2@a.test"}}),
            "packages.npm.registry",
        ),
        (
            json!({"download_hosts": {"extend": ["https://a.test"]}}),
            "HOST:PORT",
        ),
        (json!({"max_mib": 0}), "packages.max_mib"),
    ] {
        let message = rules(settings).unwrap_err().to_string();
        assert!(
            message.contains(cause) && !message.contains("hunter2"),
            "{message}"
        );
    }
    let mirror =
        rules(json!({"mode": "mirror", "pip": {"index": "https://me:hunter2@a.test/hunter2"}}));
    let words = fumehood_types::Message::List(mirror.unwrap().describe()).to_string();
    assert!(words.contains("https://a.test") && !words.contains("hunter2"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_parses_is_stable_and_cannot_be_a_path_or_an_option(
        text in r"[a-cA@./-]{1,3}(\[[a,_ ]{0,3}\])?(==|>=|@|@\^| |\n)?[-0-2.,*a:/;# ]{0,5}",
        manager in prop_oneof![Just(Pip), Just(Npm)],
    ) {
        if let Ok(parsed) = Requirement::parse(manager, &text) {
            let shown = parsed.to_string();
            prop_assert!(!shown.starts_with(['-', '.', '/']) && !shown.contains(['\n', ':', ';', '#']));
            prop_assert!(parsed.name.split('/').all(|part| !part.starts_with('.')) && !parsed.versions.contains('/'));
            prop_assert_eq!(Requirement::parse(manager, &shown), Ok(parsed));
        }
    }
}
