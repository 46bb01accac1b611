//! SVG: rewritten so that it neither runs code nor loads anything.
//!
//! svg-hush's allow-list has the last word. It turns an outside URL into a path on the same
//! origin, expands entities and does not say what it dropped, so a first pass sees to those.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Write};

use encoding_rs::Encoding;
use fumehood_types::{Handling, msg};
use quick_xml::escape::{escape, unescape};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use svg_hush::data_url_filter::DataUrlFilterResult;

use crate::raster;
use crate::report::{Checked, NoteKind, Report, Stop, hold};
use crate::text::reread;

const MAX_MIB: u64 = 32;
const MAX_DEPTH: usize = 64;
const EXTERNAL: &str = "external references";

pub(crate) fn check(
    content: &mut File,
    form: &'static Encoding,
    replacement: &mut File,
    thumbnail: &mut File,
) -> Checked<Report> {
    if content.metadata()?.len() > MAX_MIB << 20 {
        return hold(msg!("content-svg-size", max = MAX_MIB));
    }
    let mut bytes = Vec::new();
    reread(content)?.read_to_end(&mut bytes)?;
    let mut local = LocalSvg::default();
    local.copy(&form.decode_with_bom_removal(&bytes).0)?;
    drop(bytes);

    let mut filter = svg_hush::Filter::new();
    filter.set_data_url_filter(|url| match url.decode_to_vec() {
        Ok((bytes, _)) if raster::is_safe_to_embed(&bytes) => DataUrlFilterResult::Keep,
        _ => DataUrlFilterResult::Drop,
    });
    let mut clean = Vec::new();
    filter
        .filter(local.xml.as_bytes(), &mut clean)
        .map_err(Stop::damaged)?;
    if pictures(&clean) < pictures(local.xml.as_bytes()) {
        local.removed.insert("embedded pictures");
    }
    replacement.write_all(&clean)?;
    thumbnail.write_all(&clean)?;

    let mut report = Report::new("image/svg+xml", Handling::Preview, None);
    report.replaced = true;
    report.has_thumbnail = true;
    if !local.removed.is_empty() {
        let removed = Vec::from_iter(local.removed);
        report.note(NoteKind::SvgSanitized, msg!("content-svg-cleaned", removed));
    }
    Ok(report)
}

fn pictures(xml: &[u8]) -> usize {
    xml.windows(11)
        .filter(|window| window == b"data:image/")
        .count()
}

/// A copy of a document with no entities and no reference to anything outside it.
#[derive(Default)]
struct LocalSvg {
    xml: String,
    removed: BTreeSet<&'static str>,
}

impl LocalSvg {
    fn copy(&mut self, source: &str) -> Checked<()> {
        let mut reader = Reader::from_str(source);
        reader.config_mut().expand_empty_elements = true;
        let mut depth = 0;
        // A style sheet is judged whole, since comments and entities can split a URL.
        let mut style: Option<String> = None;
        loop {
            let text = match reader.read_event().map_err(Stop::damaged)? {
                Event::Start(element) if style.is_some() => {
                    reader.read_to_end(element.name()).map_err(Stop::damaged)?;
                    continue;
                }
                Event::Start(element) => {
                    if depth == MAX_DEPTH {
                        return hold(msg!("content-svg-too-deep", max = MAX_DEPTH));
                    }
                    self.open(&element, depth == 0)?;
                    style = (element.local_name().into_inner() == "style").then(String::new);
                    depth += 1;
                    continue;
                }
                Event::End(element) => {
                    let css = self.local_css(&style.take().unwrap_or_default());
                    self.xml.extend([&escape(css), "</", element.name().0, ">"]);
                    depth -= 1;
                    continue;
                }
                Event::Text(text) => text.into_inner(),
                Event::CData(text) => text.into_inner(),
                Event::GeneralRef(name) => {
                    let Ok(character) = unescape(&format!("&{};", &*name)).map(String::from) else {
                        self.removed.insert("entities");
                        continue;
                    };
                    character.into()
                }
                Event::Eof => return Ok(()),
                _ => continue,
            };
            match &mut style {
                Some(css) => css.push_str(&text),
                None => self.xml.push_str(&escape(text)),
            }
        }
    }

    fn open(&mut self, element: &BytesStart, is_root: bool) -> Checked<()> {
        let name = element.local_name().into_inner();
        if is_root && name != "svg" {
            return hold(msg!("content-not-svg"));
        }
        self.removed.extend(match name {
            "script" => Some("scripts"),
            "foreignObject" | "iframe" | "embed" | "object" => Some("embedded HTML"),
            _ => None,
        });
        self.xml.extend(["<", element.name().0]);
        let mut needs_namespace = is_root;
        // svg-hush refuses duplicates, and the check here would take quadratic time.
        for attribute in element.attributes().with_checks(false) {
            let attribute = attribute.map_err(Stop::damaged)?;
            let Ok(value) = attribute.normalized_value(XmlVersion::Implicit1_0) else {
                self.removed.insert("entities");
                continue;
            };
            let key = attribute.key.local_name().into_inner();
            if key.starts_with("on") {
                self.removed.insert("event handlers");
            } else if matches!(key, "href" | "src" | "base") && !is_local(&value) {
                self.removed.insert(EXTERNAL);
            } else {
                needs_namespace &= attribute.key.0 != "xmlns";
                let value = if value.contains(['(', '\\']) {
                    self.local_css(&value).into()
                } else {
                    value
                };
                self.xml
                    .extend([" ", attribute.key.0, "=\"", &escape(value), "\""]);
            }
        }
        if needs_namespace {
            self.xml.push_str(" xmlns=\"http://www.w3.org/2000/svg\"");
        }
        self.xml.push('>');
        Ok(())
    }

    /// Drops each declaration that could load something.
    fn local_css(&mut self, css: &str) -> String {
        let mut kept = String::new();
        for declaration in css.split_inclusive([';', '{', '}']) {
            // svg-hush deletes other characters from attributes, which could join up a keyword.
            let lower = declaration
                .replace(|c: char| !c.is_ascii(), "")
                .to_ascii_lowercase();
            let loads = ["\\", "@import", "image-set", "image(", "src("]
                .iter()
                .any(|word| lower.contains(word))
                || !lower.split("url(").skip(1).all(is_local);
            if loads {
                self.removed.insert(EXTERNAL);
                kept.extend(declaration.chars().last().filter(|c| "{}".contains(*c)));
            } else {
                kept.push_str(declaration);
            }
        }
        kept
    }
}

fn is_local(url: &str) -> bool {
    let url = url.trim_start().trim_start_matches(['"', '\'']);
    [
        "#",
        "data:image/png;",
        "data:image/jpeg;",
        "data:image/webp;",
    ]
    .iter()
    .any(|start| url.starts_with(start))
}
