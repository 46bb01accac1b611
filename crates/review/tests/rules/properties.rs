use std::sync::LazyLock;

use fumehood_policy::CodeRules;
use fumehood_review::MAX_FINDINGS;
use fumehood_types::{CodeRule, Language};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{built_in, findings};

static STRICT: LazyLock<CodeRules> = LazyLock::new(|| built_in("strict"));

const PIECES: &[&str] = &[
    "eval",
    "os",
    "open",
    "import ",
    "require",
    "x",
    "销",
    "😀",
    ".",
    "(",
    ")",
    "{",
    "}",
    "[",
    "]",
    "'",
    "\"",
    "'''",
    "`",
    "'/etc'",
    "\n",
    "\r\n",
    " ",
    "  ",
    "\t",
    "\\",
    "\\\n",
    "#",
    "=",
    ":",
    ",",
    "!",
    "%",
    "%%",
    "%time ",
    "%%timeit -n",
    "%cd ",
    "%%writefile ",
    "1",
    "\0",
    "\u{feff}",
];

fn soup() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 0..10).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_finding_points_into_the_source(code in soup()) {
        let lines: Vec<_> = code.split('\n').collect();
        for language in [Language::Python, Language::Javascript, Language::Typescript] {
            for finding in findings(&STRICT, language, &code) {
                let line = lines[finding.line as usize - 1];
                prop_assert!((1..=line.chars().count() + 1).contains(&(finding.column as usize)));
            }
        }
    }

    #[test]
    fn strings_and_comments_hold_no_findings(text in soup()) {
        let quoted = serde_json::to_string(&text).unwrap();
        for (language, code) in [
            (Language::Python, format!("%matplotlib inline\nprint({quoted})  # {quoted}")),
            (Language::Javascript, format!("console.log({quoted})  // {quoted}")),
        ] {
            prop_assert_eq!(findings(&STRICT, language, &code), []);
        }
    }
}

#[test]
fn only_the_first_findings_are_kept() {
    let code = format!("def late(): eval(x)\n{}", "exec(x)\n".repeat(500));
    let found = findings(&STRICT, Language::Python, &code);
    let lines: Vec<_> = found.iter().map(|each| each.line as usize).collect();
    assert_eq!(lines, (1..=MAX_FINDINGS).collect::<Vec<_>>());
}

#[test]
fn text_that_doubles_itself_is_forgotten() {
    let code = format!("a = '/etc/'\n{}open(a)", "a = a + a\n".repeat(100));
    let found = findings(&STRICT, Language::Python, &code);
    assert_eq!(found[0].rule, CodeRule::Path);
    assert!(found[0].message.len() < 200);
}
