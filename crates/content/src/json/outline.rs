//! The outline of a JSON value's top two levels, gathered without keeping the value.

use std::collections::HashSet;
use std::fmt;

use fumehood_types::{JsonType, Summary};
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};

use crate::report::{MAX_LISTED, clip};

/// As many columns as a spreadsheet has.
const MAX_KEYS: usize = 16_384;

pub(super) struct Outline {
    kind: JsonType,
    pub length: u64,
    /// An object's keys, or those of an array's objects in order of first appearance.
    keys: Vec<String>,
    seen: HashSet<String>,
    /// So far an array holds only objects, or an object only columns of one length.
    is_table: bool,
    first_column: Option<Box<Outline>>,
    /// Whether an object has the keys `cells` and `nbformat`.
    notebook_keys: [bool; 2],
}

impl Outline {
    fn new(kind: JsonType) -> Self {
        Self {
            kind,
            length: 0,
            keys: Vec::new(),
            seen: HashSet::new(),
            is_table: true,
            first_column: None,
            notebook_keys: [false; 2],
        }
    }

    pub fn array() -> Self {
        Self::new(JsonType::Array)
    }

    pub fn is_notebook(&self) -> bool {
        self.notebook_keys == [true; 2]
    }

    pub fn add_item(&mut self, item: &Self) {
        self.length += 1;
        self.is_table &= item.kind == JsonType::Object;
        if self.is_table && item.keys != self.keys {
            for key in &item.keys {
                if self.keys.len() < MAX_KEYS && self.seen.insert(key.clone()) {
                    self.keys.push(key.clone());
                }
            }
        }
    }

    fn add_key(&mut self, key: &str) {
        self.length += 1;
        self.notebook_keys[0] |= key == "cells";
        self.notebook_keys[1] |= key == "nbformat";
        if self.keys.len() < MAX_KEYS {
            self.keys.push(clip(key));
        }
    }

    /// A column is an array, or as pandas writes it, an object keyed by row label.
    fn add_column(&mut self, column: Self) {
        self.is_table &= column.length > 0;
        match &self.first_column {
            Some(first) => {
                self.is_table &= first.length == column.length && first.keys == column.keys;
            }
            None => self.first_column = Some(Box::new(column)),
        }
    }

    pub fn summary(mut self) -> Summary {
        let distinct_keys = self.keys.len() as u64;
        self.keys.truncate(MAX_LISTED);
        // pandas' "split" layout looks like three columns whenever the table is square.
        let is_split = self.kind == JsonType::Object
            && ["columns", "data"]
                .iter()
                .all(|name| self.keys.iter().any(|key| key == name));
        if self.is_table && self.length > 0 && !is_split {
            let (rows, column_count) = match self.first_column {
                Some(column) => (column.length, self.length),
                None => (self.length, distinct_keys),
            };
            return Summary::Table {
                rows,
                column_count,
                columns: self.keys,
                escaped_formulas: 0,
            };
        }
        Summary::Json {
            top_level: self.kind,
            length: matches!(self.kind, JsonType::Array | JsonType::Object).then_some(self.length),
            keys: if self.kind == JsonType::Object {
                self.keys
            } else {
                Vec::new()
            },
        }
    }
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Level::Top.deserialize(deserializer)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Top,
    Second,
}

impl<'de> DeserializeSeed<'de> for Level {
    type Value = Outline;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Outline, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Level {
    type Value = Outline;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Outline, E> {
        Ok(Outline::new(JsonType::Null))
    }

    fn visit_bool<E>(self, _: bool) -> Result<Outline, E> {
        Ok(Outline::new(JsonType::Boolean))
    }

    fn visit_i64<E>(self, _: i64) -> Result<Outline, E> {
        Ok(Outline::new(JsonType::Number))
    }

    fn visit_u64<E>(self, _: u64) -> Result<Outline, E> {
        Ok(Outline::new(JsonType::Number))
    }

    fn visit_f64<E>(self, _: f64) -> Result<Outline, E> {
        Ok(Outline::new(JsonType::Number))
    }

    fn visit_str<E>(self, _: &str) -> Result<Outline, E> {
        Ok(Outline::new(JsonType::String))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Outline, A::Error> {
        let mut outline = Outline::array();
        if self == Self::Top {
            while let Some(item) = items.next_element_seed(Self::Second)? {
                outline.add_item(&item);
            }
        } else {
            while items.next_element::<IgnoredAny>()?.is_some() {
                outline.length += 1;
            }
        }
        Ok(outline)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Outline, A::Error> {
        let mut outline = Outline::new(JsonType::Object);
        while let Some(key) = members.next_key::<String>()? {
            outline.add_key(&key);
            if self == Self::Top {
                outline.add_column(members.next_value_seed(Self::Second)?);
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(outline)
    }
}
