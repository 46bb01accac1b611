use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

fn evidence() -> Evidence {
    let mut evidence = Evidence::default();
    let summary = json!({"total": 2_257_592.456, "share": 0.3149, "change": -5.2, "day": "2024-06-15", "p": 0.000_012_3, "top_7": "Q3"});
    evidence.add_json("summary.json#", &summary);
    evidence.add_file("chart 2.png");
    evidence.add_names("question", "Which 10 sold most?");
    evidence
}

fn unsupported(evidence: &Evidence, answer: &str) -> Vec<String> {
    evidence
        .check(answer)
        .into_iter()
        .filter(|claim| claim.source.is_none())
        .map(|claim| claim.text)
        .collect()
}

#[test]
fn a_result_supports_each_way_of_writing_it() {
    for answer in [
        "2,257,592.46",
        "$2257592",
        "2.257.592,46",
        "2.26 million",
        "2.3M",
        "about 2,300,000",
        "225.8万元",
        "２２５．８万",
        "二百二十六万",
        "31%",
        "31.5 percent",
        "0.31",
        "百分之三十一点五",
        "-5.2",
        "−5",
        "fell by 5.2",
        "2024年6月15日",
        "2024.6.15",
        "p = 1.2e-05",
        "the top 7 of 10",
        "1. First\n2. Q4 too\n3、一共十分重要",
        "[chart](sandbox:/workspace/output/chart%202.png)",
    ] {
        assert!(
            !evidence().check(answer).is_empty() || answer.starts_with("1."),
            "{answer}"
        );
        assert_eq!(unsupported(&evidence(), answer), [""; 0], "{answer}");
    }
}

#[test]
fn a_currency_or_emphasis_does_not_hide_a_number() {
    let flagged = unsupported(&evidence(), "USD5000, __1234__, file_99 and H2_88");
    assert_eq!(flagged, ["5000", "1234"]);
}

#[test]
fn what_no_run_produced_is_flagged() {
    for claim in [
        "2,257,593.5",
        "2.4 million",
        "2,000,000",
        "32%",
        "31.4%",
        "3149",
        "-31%",
        "三百万",
        "2025",
        "226亿",
        "10.2",
    ] {
        assert_eq!(unsupported(&evidence(), &format!("共 {claim}。")), [claim]);
    }
    let answer = "See ![x](https://a.test/1.png?d=9), [77](other.png), www.b.test/8. and [c][1]\n\n[1]: javascript:go";
    assert_eq!(
        unsupported(&evidence(), answer)[..5],
        [
            "https://a.test/1.png?d=9",
            "other.png",
            "77",
            "www.b.test/8",
            "javascript:go"
        ]
    );
}

#[test]
fn a_tables_scale_carries_into_the_answer() {
    let mut evidence = Evidence::default();
    evidence.add_json("summary.json#", &json!({"收入": 12_345.6}));
    assert_eq!(unsupported(&evidence, "1.23亿元"), ["1.23亿"]);
    evidence.add_names("schema", "万元");
    assert_eq!(unsupported(&evidence, "12,345.6万元，即1.23亿元"), [""; 0]);
    assert_eq!(
        evidence.check("收入12,345.6万元")[0],
        Claim {
            kind: ClaimKind::Number,
            text: "12,345.6万".into(),
            start: 2,
            end: 11,
            source: Some("summary.json#/收入".into())
        }
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn rounding_is_supported_and_a_changed_digit_is_not(value in 1.0..1e9_f64, decimals in 1..5_usize) {
        let mut evidence = Evidence::default();
        evidence.add_json("s", &json!(value));
        let (rounded, changed) = (format!("{value:.decimals$}"), format!("{:.decimals$}", value + 0.2));
        prop_assert!(unsupported(&evidence, &rounded).is_empty());
        prop_assert_eq!(unsupported(&evidence, &changed), [changed]);
    }

    #[test]
    fn each_claim_lies_within_any_answer(answer in "[0-9０.,%万亿三百点 e\\-\\[\\]()!<>:/a\n]{0,60}") {
        for claim in evidence().check(&answer) {
            prop_assert!(claim.start < claim.end && claim.end <= answer.chars().count());
        }
    }
}
