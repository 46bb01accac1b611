use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use proptest::prelude::*;
use serde_json::json;

use super::{layered, origin, seeded};
use crate::network::address::{Class, classify};
use crate::network::{Host, innermost};

/// IANA's special-purpose ranges and Azure's, written apart from the code that they check.
const SPECIAL_V4: [&str; 16] = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "168.63.129.16/32",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/4",
    "240.0.0.0/4",
];

const SPECIAL_V6: [&str; 11] = [
    "::/96",
    "64:ff9b:1::/48",
    "100::/64",
    "2001::/23",
    "2001:db8::/32",
    "3fff::/20",
    "5f00::/16",
    "fc00::/7",
    "fe80::/10",
    "fec0::/10",
    "ff00::/8",
];

fn is_special(address: Ipv4Addr) -> bool {
    let mut ranges = SPECIAL_V4.iter().map(|text| text.parse::<IpNet>().unwrap());
    ranges.any(|range| range.contains(&IpAddr::V4(address)))
}

fn special_v4() -> impl Strategy<Value = Ipv4Addr> {
    (prop::sample::select(&SPECIAL_V4[..]), any::<u32>()).prop_map(|(range, bits)| {
        let range: ipnet::Ipv4Net = range.parse().unwrap();
        range.network() | (range.hostmask() & Ipv4Addr::from(bits))
    })
}

/// As a URL may have it: one to four parts, each in any base.
fn spelling(address: Ipv4Addr, parts: usize, bases: [u8; 4], suffix: &str) -> String {
    let octets = address.octets();
    let leading = octets[..parts - 1].iter().map(|octet| u32::from(*octet));
    let last = address.to_bits() & (u32::MAX >> (8 * (parts - 1)));
    let written = leading
        .chain([last])
        .zip(bases)
        .map(|(part, base)| match base {
            0 => format!("{part}"),
            1 => format!("0{part:o}"),
            2 => format!("0x{part:x}"),
            _ => format!("0X000{part:X}"),
        });
    written.collect::<Vec<_>>().join(".") + suffix
}

fn within_v6(address: Ipv4Addr) -> Vec<String> {
    let (high, low) = (address.to_bits() >> 16, address.to_bits() & 0xffff);
    vec![
        format!("[::ffff:{address}]"),
        format!("[0:0:0:0:0:FFFF:{high:04X}:{low:04X}]"),
        format!("[::{address}]"),
        format!("[::ffff:0:{address}]"),
        format!("[64:ff9b::{address}]"),
        format!("[64:ff9b:1::{address}]"),
        format!("[2002:{high:x}:{low:x}::1]"),
        format!("[2600::5efe:{address}]"),
        format!("[2600::200:5efe:{address}]"),
        format!("[2001:0:808:808::{:x}:{:x}]", high ^ 0xffff, low ^ 0xffff),
    ]
}

fn address_in(text: &str) -> IpAddr {
    match Host::parse(text) {
        Some(Host::Address(address)) => address,
        other => panic!("{text} is read as {other:?}"),
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_address_is_public_unless_it_is_special(
        address in prop_oneof![special_v4(), any::<u32>().prop_map(Ipv4Addr::from)],
    ) {
        prop_assert_eq!(classify(address.into()) == Class::Public, !is_special(address));
    }

    #[test]
    fn every_spelling_is_the_same_address(
        address in prop_oneof![special_v4(), any::<u32>().prop_map(Ipv4Addr::from)],
        parts in 1..=4_usize,
        bases in prop::array::uniform4(0..4_u8),
        suffix in "[.]?",
    ) {
        let text = spelling(address, parts, bases, &suffix);
        let escaped = text.replace('1', "%31");
        let full_width = text.replace('.', "\u{3002}").replace('1', "\u{ff11}");
        for text in [text, escaped, full_width] {
            prop_assert_eq!(address_in(&text), address);
        }
    }

    #[test]
    fn no_ipv6_form_makes_a_special_address_public(address in special_v4()) {
        for form in within_v6(address) {
            prop_assert_ne!(classify(address_in(&form)), Class::Public, "{}", form);
        }
    }

    #[test]
    fn special_ipv6_ranges_are_not_public(
        range in prop::sample::select(&SPECIAL_V6[..]),
        bits in any::<u128>(),
    ) {
        let range: ipnet::Ipv6Net = range.parse().unwrap();
        let address = range.network() | (range.hostmask() & Ipv6Addr::from(bits));
        prop_assert_ne!(classify(address.into()), Class::Public);
    }

    #[test]
    fn a_name_is_never_an_address_in_disguise(text in "[0-9a-fx.:%\\[\\]]{1,12}") {
        if let Some(Host::Name(name)) = Host::parse(&text) {
            let last = name.rsplit('.').next().unwrap();
            prop_assert!(!last.bytes().all(|byte| byte.is_ascii_digit()), "{}", name);
            prop_assert_eq!(Host::parse(&name), Some(Host::Name(name)));
        }
    }
}

#[test]
fn the_neighbours_of_each_special_range_are_judged_rightly() {
    for range in SPECIAL_V4.map(|text| text.parse::<ipnet::Ipv4Net>().unwrap()) {
        let (first, last) = (range.network().to_bits(), range.broadcast().to_bits());
        for bits in [first.wrapping_sub(1), first, last, last.wrapping_add(1)] {
            let address = Ipv4Addr::from(bits);
            let is_public = classify(address.into()) == Class::Public;
            assert_eq!(is_public, !is_special(address), "{address}");
        }
    }
}

#[test]
fn public_addresses_stay_public_in_ipv6() {
    for text in ["2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::8.8.8.8"] {
        assert_eq!(classify(address_in(text)), Class::Public, "{text}");
    }
    assert_eq!(innermost(address_in("::1")), Ipv6Addr::LOCALHOST);
    assert_eq!(Host::parse("[fe80::1%25eth0]"), None);
}

#[test]
fn a_granted_range_opens_no_more_than_it_plainly_says() {
    let opens = |range: &str, address: &str| {
        let settings = json!({"domains": {"extend": "*"}, "private_ranges": {"extend": range}});
        let rules = layered([settings]).unwrap();
        let verdict = rules.judge_address(&origin("http://a.test"), &[], address.parse().unwrap());
        verdict.is_ok()
    };
    assert!(opens("10.2.0.0/16", "10.2.3.4"));
    assert!(opens("10.2.0.0/16", "::ffff:10.2.3.4"));
    assert!(!opens("10.2.0.0/16", "10.3.0.1"));
    assert!(opens("127.0.0.0/8", "127.0.0.1"));
    assert!(opens("169.254.10.0/24", "169.254.10.1"));
    assert!(opens("0.0.0.0/0", "192.168.1.1"));
    for address in ["127.0.0.1", "169.254.169.254", "100.100.100.200", "0.0.0.0"] {
        assert!(!opens("0.0.0.0/0", address), "{address}");
    }
    for address in [
        "::1",
        "::",
        "fe80::1",
        "fd00:ec2::254",
        "64:ff9b::169.254.169.254",
    ] {
        assert!(!opens("::/0", address), "{address}");
    }
}
