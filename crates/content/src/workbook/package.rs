//! The XML parts of a workbook, read as streams within one budget for expansion.

use std::fs::File;
use std::io::{BufReader, Read};

use fumehood_types::{Message, msg};
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::archive::{Zip, open_zip};
use crate::report::{Checked, Stop, hold};

pub(super) const EXPANDS_TOO_FAR: Message = msg!("content-expands");
const MAX_PARTS: usize = 10_000;
const MAX_EXPANDED_BYTES: u64 = 1 << 30;
const MAX_RATIO: u64 = 200;
/// Any workbook may expand this far, whatever its ratio.
const FREE_BYTES: u64 = 16 << 20;
const MAX_NODE_BYTES: usize = 1 << 20;
const MAX_ATTRIBUTE_BYTES: usize = 4096;
const MAX_DEPTH: usize = 64;

pub(super) enum Node<'a> {
    Open(&'a str, &'a BytesStart<'a>),
    /// An element's name, and the text since the last opening tag.
    Close(&'a str, &'a str),
}

pub(super) struct Package<'a> {
    zip: Zip<'a>,
    pub names: Vec<String>,
    /// Declared sizes can lie, so this counts the bytes that really come out.
    budget: u64,
}

impl<'a> Package<'a> {
    pub fn open(content: &'a mut File) -> Checked<Self> {
        let budget = content
            .metadata()?
            .len()
            .saturating_mul(MAX_RATIO)
            .clamp(FREE_BYTES, MAX_EXPANDED_BYTES);
        let zip = open_zip(content)?;
        if zip.len() > MAX_PARTS {
            return hold(msg!("content-part-limit", max = MAX_PARTS));
        }
        if zip.has_duplicate_names() {
            return Err(Stop::damaged_by(msg!("content-part-repeated")));
        }
        let mut names = Vec::new();
        let mut declared = 0_u64;
        for index in 0..zip.len() {
            let entry = zip.by_index_data(index)?;
            declared = declared.saturating_add(entry.size());
            names.push(entry.name()?.into_owned());
        }
        if declared > budget {
            return expands_too_far();
        }
        Ok(Self { zip, names, budget })
    }

    pub fn walk(&mut self, part: &str, mut visit: impl FnMut(Node) -> Checked<()>) -> Checked<()> {
        let expanded = self.zip.by_name(part)?.take(self.budget + 1);
        let mut reader = Reader::from_reader(BufReader::new(expanded).take(0));
        reader.config_mut().expand_empty_elements = true;
        let mut buffer = Vec::new();
        let mut text = String::new();
        let mut depth = 0;
        loop {
            buffer.clear();
            reader.get_mut().set_limit(MAX_NODE_BYTES as u64);
            let event = reader.read_event_into(&mut buffer);
            let left = reader.get_ref().get_ref().get_ref().limit();
            if left == 0 || reader.get_ref().limit() == 0 || text.len() > MAX_NODE_BYTES {
                return expands_too_far();
            }
            match event? {
                Event::Start(element) => {
                    depth += 1;
                    // UTF-16 would hide every name from the checks.
                    if depth > MAX_DEPTH || element.name().0.starts_with('\0') {
                        return Err(Stop::damaged_by(msg!("content-part-unreadable")));
                    }
                    text.clear();
                    visit(Node::Open(element.local_name().into_inner(), &element))?;
                }
                Event::End(element) => {
                    depth -= 1;
                    visit(Node::Close(element.local_name().into_inner(), &text))?;
                }
                Event::Text(piece) => text.push_str(&piece),
                Event::CData(piece) => text.push_str(&piece),
                Event::GeneralRef(name) => {
                    text.push_str(&unescape(&format!("&{};", &*name)).map_err(Stop::damaged)?);
                }
                Event::DocType(_) => return Err(Stop::damaged_by(msg!("content-part-doctype"))),
                Event::Eof if depth > 0 => return Err(Stop::damaged_by(msg!("content-part-cut"))),
                Event::Eof => {
                    self.budget = left - 1;
                    return Ok(());
                }
                _ => {}
            }
        }
    }
}

fn expands_too_far<T>() -> Checked<T> {
    hold(EXPANDS_TOO_FAR)
}

/// The start of an attribute's value; empty when it is absent.
pub(super) fn attribute(element: &BytesStart, name: &str) -> Checked<String> {
    for found in element.attributes().with_checks(false) {
        let found = found.map_err(Stop::damaged)?;
        if found.key.local_name().into_inner() == name && found.key.as_namespace_binding().is_none()
        {
            let value = found.normalized_value(XmlVersion::Implicit1_0)?;
            return Ok(value[..value.floor_char_boundary(MAX_ATTRIBUTE_BYTES)].to_owned());
        }
    }
    Ok(String::new())
}

impl From<quick_xml::Error> for Stop {
    fn from(error: quick_xml::Error) -> Self {
        if let quick_xml::Error::Io(cause) = &error
            && let Some(code) = cause.raw_os_error()
        {
            return std::io::Error::from_raw_os_error(code).into();
        }
        Self::damaged(error)
    }
}
