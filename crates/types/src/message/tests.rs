use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::{Locale, Message, ToMessage, Warning, in_words, msg};

#[test]
fn an_argument_may_be_a_message_a_list_or_anything_that_displays() {
    let (path, ports) = (std::path::Path::new("a.bin"), in_words(["1", "2", "3"]));
    let message = msg!(
        "run-left-out",
        path,
        reason = msg!("network-port-refused", port = 8, ports)
    );
    assert_eq!(
        message,
        "a.bin was left out: port 8 is not allowed, only 1, 2 and 3."
    );
    assert_eq!(
        Locale::Chinese.show(&message),
        "已略去 a.bin：不允许使用端口 8，仅限 1、2、3。"
    );
    assert_eq!(message.to_string(), String::from(message));
}

#[test]
fn a_record_without_a_usable_reference_shows_its_text() {
    let changed = json!({"id": "run-left-out", "arguments": {"file": "a"}});
    for reference in [
        json!(null),
        json!({"id": "run-new", "arguments": {}}),
        changed,
    ] {
        let record = json!({"code": "file_left_out", "message": "Old.", "message_ref": reference});
        let warning: Warning = serde_json::from_value(record).unwrap();
        assert_eq!(Locale::Chinese.show(warning.to_message()), "Old.");
    }
}

#[test]
fn what_is_cut_from_the_text_is_not_left_in_an_argument() {
    let message = msg!("run-left-out", path = "hunter2", reason = "x");
    let (_, reference) = message.clone().edited(str::to_owned).into_fields();
    assert!(reference.is_some());
    let masked = message.edited(|text| text.replace("hunter2", "***"));
    assert_eq!(masked.into_fields(), ("*** was left out: x.".into(), None));
}

#[test]
fn nesting_cannot_multiply_a_message() {
    let nest = |name, _| msg!("setting-above-maximum", name);
    let message = (0..50).fold(Message::from("x"), nest);
    assert!(message.to_string().len() < 2 << 20);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_stays_text_across_a_process_boundary(path in r"(?s).{0,40}|\{ \$reason \}|run-interrupted") {
        let sent = msg!("run-left-out", path, reason = [&path, &path]);
        let received: Message = serde_json::from_str(&json!(sent).to_string()).unwrap();
        prop_assert_eq!(&received, &sent);
        prop_assert_eq!(received.to_string(), format!("{path} was left out: {path}, {path}."));
    }
}

#[test]
fn both_languages_parse_whole() {
    let ids = |locale: Locale| {
        let entries: serde_json::Map<_, _> = serde_json::from_str(&locale.catalogue()).unwrap();
        entries.keys().cloned().collect::<Vec<_>>()
    };
    assert_eq!(ids(Locale::English), ids(Locale::Chinese));
}
