//! An analysis as one HTML file that loads nothing and runs nothing.

use std::collections::HashMap;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use fumehood_types::analysis::{Analysis, ClaimKind};
use fumehood_types::{FileId, Locale, ToMessage, msg, word};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::Value;

use crate::is_chinese;

#[derive(Template)]
#[template(path = "report.html")]
struct Report<'a> {
    analysis: &'a Analysis,
    locale: Locale,
    answer: String,
    contents: &'a HashMap<FileId, Vec<u8>>,
}

/// `contents` holds the files to embed. Others are only named.
pub fn html_report<S: std::hash::BuildHasher>(
    analysis: &Analysis,
    contents: HashMap<FileId, Vec<u8>, S>,
) -> String {
    let contents = contents.into_iter().collect();
    let locale = if is_chinese(&analysis.question) {
        Locale::Chinese
    } else {
        Locale::English
    };
    locale.show(Report {
        analysis,
        locale,
        answer: answer_html(analysis),
        contents: &contents,
    })
}

impl Report<'_> {
    fn data_url(&self, id: &FileId, media_type: &str) -> Option<String> {
        Some(format!(
            "data:{media_type};base64,{}",
            BASE64_STANDARD.encode(self.contents.get(id)?)
        ))
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The model's markup stays text, and its links and images become their labels.
fn answer_html(analysis: &Analysis) -> String {
    let answer = analysis.outcome.answer.as_deref().unwrap_or_default();
    let offsets: Vec<_> = answer
        .char_indices()
        .map(|(offset, _)| offset)
        .chain([answer.len()])
        .collect();
    let claims = analysis
        .outcome
        .claims
        .iter()
        .filter(|claim| claim.source.is_none() || claim.kind == ClaimKind::Number);
    let claims: Vec<_> = claims
        .filter_map(|claim| {
            Some((
                *offsets.get(claim.start)?..*offsets.get(claim.end)?,
                claim.source.as_deref(),
            ))
        })
        .collect();
    let mut events = Vec::new();
    for (event, place) in Parser::new_ext(answer, Options::ENABLE_TABLES).into_offset_iter() {
        match event {
            Event::Start(Tag::Link { .. } | Tag::Image { .. })
            | Event::End(TagEnd::Link | TagEnd::Image) => {}
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text)
                if *text != answer[place.clone()] =>
            {
                events.push(Event::Text(text));
            }
            Event::Text(_) | Event::Html(_) | Event::InlineHtml(_) => {
                let mut done = place.start;
                for (claimed, source) in &claims {
                    let (start, end) = (claimed.start.max(done), claimed.end.min(place.end));
                    if start < end {
                        events.push(Event::Text(answer[done..start].into()));
                        events.extend(marked(Event::Text(answer[start..end].into()), *source));
                        done = end;
                    }
                }
                events.push(Event::Text(answer[done..place.end].into()));
            }
            Event::Code(_)
                if claims.iter().any(|(claimed, source)| {
                    source.is_none() && place.contains(&claimed.start)
                }) =>
            {
                events.extend(marked(event, None));
            }
            other => events.push(other),
        }
    }
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events.into_iter());
    html
}

fn marked<'a>(inner: Event<'a>, source: Option<&str>) -> [Event<'a>; 3] {
    let escaped = |text| {
        askama::filters::escape(text, askama::filters::Html)
            .map(|safe| safe.to_string())
            .unwrap_or_default()
    };
    let (open, close) = source.map_or_else(
        || ("<mark>".to_owned(), "</mark>"),
        |source| (format!("<abbr title=\"{}\">", escaped(source)), "</abbr>"),
    );
    [
        Event::InlineHtml(open.into()),
        inner,
        Event::InlineHtml(close.into()),
    ]
}
