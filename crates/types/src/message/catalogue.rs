//! Reads the Fluent files, each when it is first needed, and fills in their entries.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::OnceLock;

use fluent_syntax::ast::{self, Expression, InlineExpression, PatternElement, VariantKey};
use fluent_syntax::unicode::unescape_unicode_to_string;
use serde::Serialize;

use super::{Locale, Message, MessageRef};

/// A worker may send any message. Entries that repeat an argument would double it at each level.
const MAX_EXPANSION_BYTES: usize = 1 << 20;

macro_rules! areas {
    ($($name:literal)+) => {
        /// An id starts with the name of its file.
        static AREAS: [Area; [$($name),+].len()] = [$(Area {
            name: $name,
            sources: [
                include_str!(concat!("../../../../messages/en/", $name, ".ftl")),
                include_str!(concat!("../../../../messages/zh-CN/", $name, ".ftl")),
            ],
            parsed: [OnceLock::new(), OnceLock::new()],
        }),+];
    };
}

areas! {
    "adapter" "analyst" "api" "approval" "cli" "common" "content" "doctor" "file" "network"
    "packages" "profile" "report" "review" "run" "sandbox" "service" "session" "setting" "store"
    "table" "template" "tool"
}

/// Both arrays are in the order of [`Locale`].
struct Area {
    name: &'static str,
    sources: [&'static str; 2],
    parsed: [OnceLock<Entries>; 2],
}

type Entries = BTreeMap<&'static str, Vec<Part>>;

/// The part of Fluent that the catalogue uses. The console renders the same form.
#[derive(Serialize)]
#[serde(untagged)]
enum Part {
    Text(String),
    Quoted {
        quoted: &'static str,
    },
    /// Only English has it.
    Sentence {
        sentence: &'static str,
    },
    List {
        list: &'static str,
        separator: String,
        last: String,
    },
    Choice {
        select: &'static str,
        variants: Entries,
        default: &'static str,
    },
    Argument {
        argument: &'static str,
    },
}

impl Area {
    fn entries(&self, locale: Locale) -> &Entries {
        self.parsed[locale as usize].get_or_init(|| {
            let resource = fluent_syntax::parser::parse_runtime(self.sources[locale as usize]);
            let entries = resource.expect("the catalogue is tested").body.into_iter();
            let parsed = entries.filter_map(|entry| match entry {
                ast::Entry::Message(message) => Some((message.id.name, parts(message.value?))),
                _ => None,
            });
            parsed.collect()
        })
    }
}

fn parts(pattern: ast::Pattern<&'static str>) -> Vec<Part> {
    let part = |element| match element {
        PatternElement::TextElement { value } => Part::Text(String::from(value)),
        PatternElement::Placeable { expression } => {
            placeable(expression).expect("the catalogue is tested")
        }
    };
    pattern.elements.into_iter().map(part).collect()
}

fn placeable(expression: Expression<&'static str>) -> Option<Part> {
    Some(match expression {
        Expression::Select { selector, variants } => {
            let key = |variant: &ast::Variant<_>| match &variant.key {
                VariantKey::Identifier { name } => *name,
                VariantKey::NumberLiteral { value } => *value,
            };
            Part::Choice {
                select: variable(&selector)?,
                default: key(variants.iter().find(|variant| variant.default)?),
                variants: (variants.into_iter())
                    .map(|variant| (key(&variant), parts(variant.value)))
                    .collect(),
            }
        }
        Expression::Inline(InlineExpression::FunctionReference { id, arguments }) => {
            let name = variable(arguments.positional.first()?)?;
            let option = |key| {
                let found = arguments.named.iter().find(|each| each.name.name == key);
                literal(&found?.value)
            };
            match id.name {
                "QUOTE" => Part::Quoted { quoted: name },
                "SENTENCE" => Part::Sentence { sentence: name },
                "LIST" => Part::List {
                    list: name,
                    separator: option("separator")?,
                    last: option("last").or_else(|| option("separator"))?,
                },
                _ => return None,
            }
        }
        Expression::Inline(inline) => match variable(&inline) {
            Some(argument) => Part::Argument { argument },
            None => Part::Text(literal(&inline)?),
        },
    })
}

fn variable(expression: &InlineExpression<&'static str>) -> Option<&'static str> {
    match expression {
        InlineExpression::VariableReference { id } => Some(id.name),
        _ => None,
    }
}

fn literal(expression: &InlineExpression<&'static str>) -> Option<String> {
    match expression {
        InlineExpression::StringLiteral { value } => Some(unescape_unicode_to_string(value).into()),
        _ => None,
    }
}

pub(super) fn to_json(locale: Locale) -> String {
    let entries: BTreeMap<_, _> = AREAS.iter().flat_map(|area| area.entries(locale)).collect();
    serde_json::to_string(&entries).expect("its maps have strings as keys")
}

/// An unknown id is written as it is, and a missing argument as nothing.
pub(super) fn write(out: &mut String, message: &Message, locale: Locale) {
    match message {
        Message::Text(text) => out.push_str(text),
        Message::List(items) => {
            let separator = [", ", "、"][locale as usize];
            write_list(out, items, [separator; 2], locale);
        }
        Message::Entry(_) if out.len() > MAX_EXPANSION_BYTES => {}
        Message::Entry(entry) => {
            let name = entry.id.split('-').next();
            let area = AREAS.iter().find(|area| name == Some(area.name));
            match area.and_then(|area| area.entries(locale).get(&*entry.id)) {
                Some(parts) => write_parts(out, parts, entry, locale),
                None => out.push_str(&entry.id),
            }
        }
    }
}

fn write_parts(out: &mut String, parts: &[Part], entry: &MessageRef, locale: Locale) {
    static MISSING: Message = Message::Text(String::new());
    let value = |name: &str| entry.arguments.get(name).unwrap_or(&MISSING);
    for part in parts {
        match part {
            Part::Text(text) => out.push_str(text),
            Part::Argument { argument } => write(out, value(argument), locale),
            Part::Quoted { quoted } => match value(quoted) {
                Message::Text(text) => _ = write!(out, "{text:?}"),
                other => write(out, other, locale),
            },
            Part::Sentence { sentence } => {
                out.push_str(&capitalised(&value(sentence).render(locale)));
            }
            Part::List {
                list,
                separator,
                last,
            } => match value(list) {
                Message::List(items) => write_list(out, items, [separator, last], locale),
                other => write(out, other, locale),
            },
            Part::Choice {
                select,
                variants,
                default,
            } => {
                let chosen = match value(select) {
                    Message::Text(key) => variants.get(key.as_str()),
                    _ => None,
                };
                write_parts(out, chosen.unwrap_or(&variants[default]), entry, locale);
            }
        }
    }
}

/// A file's or a setting's name keeps its case. The entry gives the full stop.
fn capitalised(clause: &str) -> String {
    let mut text = clause.trim_end_matches('.').to_owned();
    let is_word = |first: &str| first.chars().all(char::is_alphabetic);
    if clause.split(' ').next().is_some_and(is_word)
        && let Some(first) = text.get_mut(..1)
    {
        first.make_ascii_uppercase();
    }
    text
}

fn write_list(out: &mut String, items: &[Message], [separator, last]: [&str; 2], locale: Locale) {
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.push_str(if index + 1 == items.len() {
                last
            } else {
                separator
            });
        }
        write(out, item, locale);
    }
}
