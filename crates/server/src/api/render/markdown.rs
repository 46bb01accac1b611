//! Markdown as a flat list. HTML in it is text, and an image is only its description.

use std::ops::Range;

use pulldown_cmark::{Alignment, Event, Options, Parser, Tag};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Mark {
    /// In characters from 0.
    start: usize,
    end: usize,
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Piece {
    Open {
        /// `paragraph`, `heading`, `quote`, `block`, `code`, `list`, `numbered_list`, `item`,
        /// `emphasis`, `strong`, `struck`, `link`, `image`, `table`, `row`, `heading_cell`, `cell`,
        /// `break`, `rule` or `other`.
        element: &'static str,
        /// A link's address, unchecked; a numbered list's first number; or a cell's alignment.
        #[serde(skip_serializing_if = "Option::is_none")]
        detail: Option<String>,
    },
    Text {
        text: String,
        /// The index of the mark that it lies in.
        #[serde(skip_serializing_if = "Option::is_none")]
        mark: Option<usize>,
    },
    Close,
}

/// References can repeat one long address any number of times.
const MAX_ADDRESS_BYTES: usize = 2000;

struct Writer<'a> {
    source: &'a str,
    /// In bytes and in order, each with its index in the request.
    marks: Vec<(Range<usize>, usize)>,
    pieces: Vec<Piece>,
    columns: Vec<Alignment>,
    column: usize,
    is_in_head: bool,
}

/// At least as many cells as the parser would make. It pads each short row to its table's width,
/// so a few kilobytes could become millions of cells.
pub(super) fn most_cells(source: &str) -> usize {
    let (mut cells, mut width) = (0_usize, 0);
    for line in source.lines() {
        if line.trim_matches([' ', '\t']).is_empty() {
            width = 0;
        }
        for row in line.split('\r') {
            let rule = &row[row.trim_end_matches(['|', '-', ':', ' ', '\t']).len()..];
            if rule.contains('|') && rule.contains('-') {
                width = width.max(rule.split('|').filter(|part| part.contains('-')).count());
            }
            cells = cells.saturating_add(width);
        }
    }
    cells
}

pub(super) fn pieces(source: &str, marks: &[Mark]) -> Vec<Piece> {
    let starts = source.char_indices().map(|(offset, _)| offset);
    let offsets: Vec<_> = starts.chain([source.len()]).collect();
    let in_bytes = |(mark, index): (&Mark, usize)| {
        Some((*offsets.get(mark.start)?..*offsets.get(mark.end)?, index))
    };
    let mut marks: Vec<_> = marks.iter().zip(0..).filter_map(in_bytes).collect();
    marks.sort_by_key(|(place, _)| place.start);
    let mut done = 0;
    marks.retain(|(place, _)| {
        let is_kept = done <= place.start && !place.is_empty();
        done = if is_kept { place.end } else { done };
        is_kept
    });
    let mut writer = Writer {
        source,
        marks,
        pieces: Vec::new(),
        columns: Vec::new(),
        column: 0,
        is_in_head: false,
    };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    for (event, place) in Parser::new_ext(source, options).into_offset_iter() {
        writer.write(event, place);
    }
    writer.pieces
}

impl Writer<'_> {
    fn write(&mut self, event: Event, place: Range<usize>) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(_) => self.pieces.push(Piece::Close),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.text(&text, place);
            }
            Event::Code(text) => self.element("code", |this| this.text(&text, place)),
            Event::SoftBreak | Event::HardBreak => self.element("break", |_| ()),
            Event::Rule => self.element("rule", |_| ()),
            _ => {}
        }
    }

    fn element(&mut self, element: &'static str, fill: impl FnOnce(&mut Self)) {
        let detail = None;
        self.pieces.push(Piece::Open { element, detail });
        fill(self);
        self.pieces.push(Piece::Close);
    }

    fn open(&mut self, tag: Tag) {
        let mut detail = None;
        let element = match tag {
            Tag::Paragraph | Tag::HtmlBlock => "paragraph",
            Tag::Heading { .. } => "heading",
            Tag::BlockQuote(_) => "quote",
            Tag::CodeBlock(_) => "block",
            Tag::List(first) => {
                detail = first.map(|number| number.to_string());
                first.map_or("list", |_| "numbered_list")
            }
            Tag::Item => "item",
            Tag::Emphasis => "emphasis",
            Tag::Strong => "strong",
            Tag::Strikethrough => "struck",
            Tag::Link { dest_url, .. } => {
                detail = (dest_url.len() <= MAX_ADDRESS_BYTES).then(|| dest_url.into_string());
                "link"
            }
            Tag::Image { .. } => "image",
            Tag::Table(columns) => {
                self.columns = columns;
                "table"
            }
            Tag::TableHead | Tag::TableRow => {
                (self.column, self.is_in_head) = (0, tag == Tag::TableHead);
                "row"
            }
            Tag::TableCell => {
                detail = match self.columns.get(self.column) {
                    Some(Alignment::Right) => Some("right".to_owned()),
                    Some(Alignment::Center) => Some("center".to_owned()),
                    _ => None,
                };
                self.column += 1;
                if self.is_in_head {
                    "heading_cell"
                } else {
                    "cell"
                }
            }
            _ => "other",
        };
        self.pieces.push(Piece::Open { element, detail });
    }

    /// Text that is not in the source as it stands, such as an entity, takes a mark as a whole.
    fn text(&mut self, text: &str, place: Range<usize>) {
        let first = self
            .marks
            .partition_point(|(marked, _)| marked.end <= place.start);
        let marks = self.marks[first..]
            .iter()
            .take_while(|(marked, _)| marked.start < place.end);
        let mut push = |text: &str, mark| {
            let text = text.to_owned();
            self.pieces
                .extend((!text.is_empty()).then_some(Piece::Text { text, mark }));
        };
        let written = self.source.get(place.clone()).unwrap_or_default();
        let Some(offset) = written.find(text) else {
            return push(text, marks.map(|(_, index)| *index).next());
        };
        let (mut done, end) = (place.start + offset, place.start + offset + text.len());
        for (marked, index) in marks {
            let (start, stop) = (marked.start.clamp(done, end), marked.end.clamp(done, end));
            push(&self.source[done..start], None);
            push(&self.source[start..stop], Some(*index));
            done = stop;
        }
        push(&self.source[done..end], None);
    }
}
