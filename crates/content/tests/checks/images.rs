use std::io::Cursor;

use fumehood_content::NoteKind;
use fumehood_types::{Handling, Summary};
use image::{ImageFormat, Rgb, RgbImage};

use crate::{assert_held, check};

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

pub fn picture(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    RgbImage::from_fn(width, height, |x, y| {
        Rgb([200, (x ^ y).to_le_bytes()[0], 0])
    })
    .write_to(&mut bytes, format)
    .unwrap();
    bytes.into_inner()
}

pub fn svg(body: &str) -> String {
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink">{body}</svg>"#
    )
}

#[test]
fn pictures_get_a_thumbnail_and_must_be_whole() {
    for (name, format) in [
        ("a.png", ImageFormat::Png),
        ("a.jpg", ImageFormat::Jpeg),
        ("a.webp", ImageFormat::WebP),
    ] {
        let bytes = picture(640, 480, format);
        let outcome = check(name, &bytes);
        assert_eq!(outcome.report.handling, Handling::Preview);
        assert_eq!(
            outcome.report.summary,
            Some(Summary::Image {
                width: 640,
                height: 480
            })
        );
        let thumbnail = image::load_from_memory_with_format(&outcome.thumbnail, ImageFormat::Png)
            .unwrap()
            .to_rgb8();
        assert_eq!(thumbnail.dimensions(), (256, 192));
        assert!(thumbnail.get_pixel(100, 100)[0].abs_diff(200) < 10);
        assert_held(name, &bytes[..bytes.len() / 2], "damaged");
    }
    assert_held(
        "a.jpg",
        picture(2, 2, ImageFormat::Png),
        "holds a PNG image",
    );
}

#[test]
fn a_thumbnail_is_never_enlarged_or_empty() {
    for (size, expected) in [((10, 5), (10, 5)), ((5000, 1), (256, 1))] {
        let thumbnail = check("a.png", picture(size.0, size.1, ImageFormat::Png)).thumbnail;
        assert_eq!(
            image::load_from_memory(&thumbnail)
                .unwrap()
                .to_rgb8()
                .dimensions(),
            expected
        );
    }
}

#[test]
fn a_decompression_bomb_is_held_by_its_header() {
    let mut bytes = picture(1, 1, ImageFormat::Png);
    bytes[16..24].copy_from_slice(&[30_000_u32.to_be_bytes(); 2].concat());
    let mut checksum = flate2::Crc::new();
    checksum.update(&bytes[12..29]);
    bytes[29..33].copy_from_slice(&checksum.sum().to_be_bytes());
    assert_held(
        "a.png",
        bytes,
        "too large to decode (30000 by 30000 pixels)",
    );
}

#[test]
fn what_a_chart_needs_survives_without_a_note() {
    let body = format!(
        r##"<defs><style type="text/css">*{{stroke-linecap: butt}}</style><path id="g" d="M 0 0"/></defs>
        <use xlink:href="#g" clip-path="url(#p)" style="fill: url(#h); opacity: 0.5"/>
        <text>销售 &lt;5&#37;</text><image xlink:href="data:image/png;base64,{PIXEL}"/>"##
    );
    let prologue =
        r#"<?xml version="1.0"?><!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "svg11.dtd">"#;
    let outcome = check("a.svg", format!("{prologue}{}", svg(&body)));
    assert_eq!(
        (outcome.report.handling, outcome.report.notes),
        (Handling::Preview, vec![])
    );
    assert_eq!(outcome.thumbnail, outcome.stored);
    let clean = String::from_utf8(outcome.stored).unwrap();
    for kept in [
        "*{stroke-linecap: butt}",
        "href=\"#g\"",
        "url(#p)",
        "fill: url(#h); opacity",
        "销售 &lt;5%",
        PIXEL,
    ] {
        assert!(clean.contains(kept), "{kept} is missing from {clean}");
    }
}

#[test]
fn whatever_runs_or_loads_is_removed_and_noted() {
    let entity = r#"<!DOCTYPE svg [<!ENTITY e "canary">]>"#.to_owned()
        + &svg(r#"<text id="&e;">&e;</text>"#);
    let documents = [
        "<script>canary()</script>",
        r#"<rect onload="canary()"/>"#,
        "<foreignObject><p>canary</p></foreignObject>",
        r#"<a xlink:href="javascript:canary()"/>"#,
        r#"<image href="https://example.invalid/canary.png"/>"#,
        r#"<use href="/canary.svg#a"/>"#,
        r#"<image href="data:image/svg+xml,canary"/>"#,
        r#"<image href="data:image/png;base64,canary"/>"#,
        r#"<rect fill="URL( 'canary' )"/>"#,
        r#"<rect style="fill: uérl(canary)"/>"#,
        "<style>@import 'canary';</style>",
        "<style>a{fill:u<!-- -->&#114;<g/>l(canary)}</style>",
        "<style>a{background:image-set('canary' 1x)}</style>",
    ];
    for document in documents.map(svg).into_iter().chain([entity]) {
        let outcome = check("a.svg", &document);
        assert_eq!(outcome.report.handling, Handling::Preview, "{document}");
        assert!(
            !String::from_utf8(outcome.stored)
                .unwrap()
                .contains("canary"),
            "{document}"
        );
        assert_eq!(outcome.report.notes[0].kind, NoteKind::SvgSanitized);
    }
}

#[test]
fn svg_that_cannot_be_cleaned_is_held() {
    assert_held("a.svg", "<svg><g>", "damaged");
    assert_held("a.svg", "plain words", "damaged");
    assert_held("a.svg", "<feed/>", "other XML");
    assert_held("a.svg", svg(&"<g>".repeat(1000)), "deep");
}
