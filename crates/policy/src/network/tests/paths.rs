use percent_encoding::percent_decode_str;
use proptest::prelude::*;

use super::seeded;
use crate::network::Prefix;
use crate::network::path::normalise;

const PIECES: [&str; 18] = [
    "/", "/", "/", "api", "admin", ".", "..", "%2e", "%2E%2e", "%2f", "%5c", "\\", ";x", "%252e",
    "%252f", "%61pi", "%20", "%",
];

/// The first segment for a server that decodes `times` times, and is lax in every other way.
fn first_segment_served(path: &str, times: usize) -> Option<String> {
    let mut text = path.to_owned();
    for _ in 0..times {
        text = percent_decode_str(&text).decode_utf8_lossy().into_owned();
    }
    let mut segments = Vec::new();
    for segment in text.split(['/', '\\']) {
        match segment.split(';').next().unwrap().trim() {
            "" | "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    segments.first().map(|name| (*name).to_owned())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_server_reads_an_allowed_path_as_outside_its_prefix(
        pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..8),
    ) {
        let prefix = Prefix::parse("/api").unwrap();
        if let Some(path) = normalise(&format!("/api/{}", pieces.concat())) {
            prop_assert_eq!(normalise(&path), Some(path.clone()));
            for times in (0..3).filter(|_| prefix.strip(&path).is_some()) {
                prop_assert_eq!(first_segment_served(&path, times), Some("api".to_owned()));
            }
        }
    }
}

#[test]
fn ordinary_paths_keep_their_meaning() {
    for (path, normal) in [
        ("/", "/"),
        ("/a/./b/../c//d/", "/a/c/d/"),
        ("/../../a/%2e%2E", "/"),
        ("/%61pi/group%2fproject", "/api/group%2Fproject"),
        ("/销售/100%25/v1...v2", "/%E9%94%80%E5%94%AE/100%25/v1...v2"),
    ] {
        assert_eq!(normalise(path).as_deref(), Some(normal));
    }
}

#[test]
fn paths_that_servers_disagree_about_are_refused() {
    for path in [
        "*",
        "/a/..;/b",
        "/a/..%2fb",
        "/a/%252e%252e/b",
        "/a/..\\b",
        "/%c0%ae",
        "/%",
    ] {
        assert_eq!(normalise(path), None, "{path}");
    }
}

#[test]
fn a_prefix_covers_whole_segments() {
    let covers = |prefix, path| Prefix::parse(prefix).unwrap().strip(path).is_some();
    assert!(covers("/v1", "/v1") && covers("/v1", "/v1/x") && covers("/v1/", "/v1/x"));
    assert!(!covers("/v1", "/v10") && !covers("/v1/", "/v1") && !covers("/v1", "/V1"));
}
