//! JSON and JSON Lines. A list of records is streamed; a table within an object is held in memory.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Read};

use fumehood_content::Lenient;
use fumehood_types::{InspectOptions, Inspection, SheetInfo, TableFault, msg};
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess};
use serde_json::value::RawValue;

use super::encoding::Charset;
use super::frame::{self, INDEX, Split};
use super::sheets::Sheets;
use super::{Source, Visit, reread};
use crate::MAX_COLUMNS;
use crate::exclusion::InnerKeys;
use crate::report::warn;
use crate::row::{Origin, Row, trimmed};
use crate::stop::{Outcome, Stop, or_enough, refuse, too_many_columns};

const MAX_OBJECT_MIB: u64 = 64;
/// Deeper objects stay JSON text.
const MAX_FLATTENED_DEPTH: usize = 3;
/// How deep a cell is searched for an excluded key.
const MAX_SEARCHED_DEPTH: usize = 64;

/// Raw, so that numbers keep their digits.
pub(super) type Raw = Box<RawValue>;

pub(super) struct Json<'a> {
    file: &'a File,
    charset: Charset,
    structure: Structure,
    sheets: Option<Sheets>,
    records: Records,
    /// A list of lists, which may have a header row.
    is_grid: bool,
}

enum Structure {
    List,
    Lines,
    /// A list within the file's one object.
    Member(Raw),
    /// Each member is a column, as pandas writes by default.
    Columns(Vec<(String, Vec<Raw>)>),
}

impl<'a> Json<'a> {
    pub fn open(
        file: &'a File,
        charset: Charset,
        is_list: bool,
        options: &InspectOptions,
    ) -> Outcome<Self> {
        let mut json = Self {
            file,
            charset,
            structure: if is_list {
                Structure::List
            } else {
                Structure::Lines
            },
            sheets: None,
            records: Records {
                inner_keys: InnerKeys::new(options),
                ..Records::default()
            },
            is_grid: false,
        };
        if !is_list {
            let mut reader = decoded(file, charset)?.take(MAX_OBJECT_MIB << 20);
            let first =
                Members::deserialize(&mut serde_json::Deserializer::from_reader(&mut reader));
            if reader.limit() == 0 {
                let message = msg!("table-object-size", max = MAX_OBJECT_MIB);
                return refuse(TableFault::TooLarge, message);
            }
            let Members(members) = first.map_err(|error| malformed(&error))?;
            if serde_json::Deserializer::from_reader(reader).end().is_ok() {
                json.find_table(members, options)?;
            }
        }
        or_enough(json.scan(&mut |_| Err(Stop::Enough)))?;
        json.is_grid = json.records.names.is_empty();
        Ok(json)
    }

    /// An object that holds no table is one record.
    fn find_table(
        &mut self,
        mut members: Vec<(String, Raw)>,
        options: &InspectOptions,
    ) -> Outcome<()> {
        let is_table = |value: &Raw| {
            let items = value.get().strip_prefix('[');
            items.is_some_and(|items| items.trim_start().starts_with(['{', '[']))
        };
        let split = frame::split(&members);
        // A frame's headings and labels are lists of lists if they have levels.
        let is_axis = |name: &str| split.is_some() && matches!(name, "columns" | INDEX);
        let holds_rows = |(name, value): &(String, Raw)| {
            let is_data = split.is_some() && name == "data" && value.get().starts_with('[');
            is_data || (is_table(value) && !is_axis(name))
        };
        if members.iter().any(holds_rows) {
            members.retain(holds_rows);
            if let Some(split) = split {
                self.records.follow(split)?;
            }
            let all = members.iter().map(|(name, _)| SheetInfo {
                name: name.clone(),
                is_empty: false,
                is_hidden: false,
            });
            let sheets = Sheets::choose(all.collect(), |_| true, options)?;
            self.structure = Structure::Member(members.swap_remove(sheets.chosen).1);
            self.sheets = Some(sheets);
            return Ok(());
        }
        if let Some(columns) = frame::columns(members) {
            self.structure = Structure::Columns(columns);
        }
        Ok(())
    }
}

impl Source for Json<'_> {
    fn scan(&mut self, visit: Visit) -> Outcome<()> {
        let records = &mut self.records;
        records.row.restart(0);
        let mut take = |record: &RawValue| visit(records.read(record)?);
        match &self.structure {
            Structure::List => {
                let mut reader =
                    serde_json::Deserializer::from_reader(decoded(self.file, self.charset)?);
                each_item(&mut reader, &mut take)?;
                reader.end().map_err(|error| malformed(&error))
            }
            Structure::Member(list) => each_item(
                &mut serde_json::Deserializer::from_str(list.get()),
                &mut take,
            ),
            Structure::Lines => {
                serde_json::Deserializer::from_reader(decoded(self.file, self.charset)?)
                    .into_iter::<Raw>()
                    .try_for_each(|record| take(&record.map_err(|error| malformed(&error))?))
            }
            Structure::Columns(columns) => {
                let rows = columns
                    .iter()
                    .map(|(_, cells)| cells.len())
                    .max()
                    .unwrap_or(0);
                (0..rows).try_for_each(|index| {
                    records.row.restart(index as u64 + 1);
                    for (name, cells) in columns {
                        records.add(
                            name,
                            cells.get(index).map_or(RawValue::NULL, AsRef::as_ref),
                            0,
                        )?;
                    }
                    visit(&records.row)
                })
            }
        }
    }

    fn describe(&self, inspection: &mut Inspection) {
        self.charset.describe(inspection);
        if let Some(sheets) = &self.sheets {
            sheets.describe(inspection);
        }
        if self.records.has_nesting {
            let message = msg!("table-nested-json");
            warn(inspection, "nested_values", message);
        }
    }

    fn names(&self) -> Option<&[String]> {
        (!self.is_grid).then_some(&self.records.names)
    }

    fn inner_keys(&self) -> Option<&InnerKeys> {
        Some(&self.records.inner_keys)
    }
}

/// Turns records into rows, with a column for each key in the order of their first use.
#[derive(Default)]
struct Records {
    names: Vec<String>,
    places: HashMap<String, usize>,
    /// A frame's row labels, which are the first column if there are any.
    index: Vec<Raw>,
    is_frame: bool,
    row: Row,
    has_nesting: bool,
    inner_keys: InnerKeys,
}

impl Records {
    /// By place, since a frame may repeat a name.
    fn follow(&mut self, Split { headings, index }: Split) -> Outcome<()> {
        self.names
            .extend((!index.is_empty()).then(|| INDEX.to_owned()));
        for heading in headings {
            self.places
                .entry(heading.clone())
                .or_insert(self.names.len());
            self.names.push(heading);
        }
        self.index = index;
        self.is_frame = true;
        if self.names.len() > MAX_COLUMNS {
            return too_many_columns();
        }
        Ok(())
    }

    fn read(&mut self, record: &RawValue) -> Outcome<&Row> {
        self.row.restart(self.row.number + 1);
        let index = std::mem::take(&mut self.index);
        let place = self.row.number - 1;
        if let Some(label) = usize::try_from(place).ok().and_then(|it| index.get(it)) {
            self.set(0, label)?;
        }
        self.index = index;
        let first = usize::from(!self.index.is_empty());
        if record.get().starts_with('{') {
            for (name, value) in parsed::<Members>(record)?.0 {
                self.add(&name, &value, 1)?;
            }
        } else if record.get().starts_with('[') {
            for (column, value) in parsed::<Vec<Raw>>(record)?.iter().enumerate() {
                self.set(first + column, value)?;
            }
        } else if self.names.len() == first + 1 && self.is_frame {
            self.set(first, record)?;
        } else if record.get() != "null" {
            self.add("value", record, 1)?;
        }
        Ok(&self.row)
    }

    fn add(&mut self, name: &str, value: &RawValue, depth: usize) -> Outcome<()> {
        if value.get().starts_with('{') && depth <= MAX_FLATTENED_DEPTH {
            self.has_nesting = true;
            let Members(members) = parsed(value)?;
            return members
                .iter()
                .try_for_each(|(key, value)| self.add(&format!("{name}.{key}"), value, depth + 1));
        }
        let column = self.column(name)?;
        self.set(column, value)
    }

    fn column(&mut self, name: &str) -> Outcome<usize> {
        if let Some(column) = self.places.get(name) {
            return Ok(*column);
        } else if self.names.len() == MAX_COLUMNS {
            return too_many_columns();
        }
        self.places.insert(name.to_owned(), self.names.len());
        self.names.push(name.to_owned());
        Ok(self.names.len() - 1)
    }

    fn set(&mut self, column: usize, value: &RawValue) -> Outcome<()> {
        let text = value.get();
        match text.as_bytes().first() {
            _ if column >= MAX_COLUMNS => return too_many_columns(),
            Some(b'"') => self
                .row
                .set(column, trimmed(&parsed::<String>(value)?), Origin::Written),
            Some(b'{' | b'[') => {
                self.has_nesting = true;
                self.row.set(column, text, Origin::Literal);
                if self.inner_keys.is_wanted() {
                    self.note_keys(column, "", value, 0)?;
                }
            }
            Some(b't' | b'f') => self.row.set(column, text, Origin::Written),
            Some(b'n') | None => {}
            Some(_) => self.row.set(column, text, Origin::Number),
        }
        Ok(())
    }

    fn note_keys(
        &mut self,
        column: usize,
        path: &str,
        value: &RawValue,
        depth: usize,
    ) -> Outcome<()> {
        if depth > MAX_SEARCHED_DEPTH {
            let message = msg!("table-too-deep", max = MAX_SEARCHED_DEPTH);
            return refuse(TableFault::TooLarge, message);
        } else if value.get().starts_with('{') {
            for (key, inner) in parsed::<Members>(value)?.0 {
                let path = self.inner_keys.note(column, path, &key);
                self.note_keys(column, &path, &inner, depth + 1)?;
            }
        } else if value.get().starts_with('[') {
            for inner in parsed::<Vec<Raw>>(value)? {
                self.note_keys(column, path, &inner, depth + 1)?;
            }
        }
        Ok(())
    }
}

fn decoded(file: &File, charset: Charset) -> io::Result<impl Read> {
    let text = Lenient::new(reread(file)?, Some(charset.encoding));
    Ok(BufReader::new(text))
}

fn parsed<T: de::DeserializeOwned>(value: &RawValue) -> Outcome<T> {
    serde_json::from_str(value.get()).map_err(|_| Stop::damaged(msg!("table-json")))
}

fn malformed(error: &serde_json::Error) -> Stop {
    let (line, column) = (error.line(), error.column());
    let message = msg!("table-bad-json", line, column);
    Stop::Refused(fumehood_types::TableRefusal::new(
        TableFault::Unreadable,
        message,
    ))
}

/// An object's members, in the file's order.
pub(super) struct Members(pub Vec<(String, Raw)>);

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> de::Visitor<'de> for Members {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

fn each_item<'de>(
    list: impl Deserializer<'de, Error = serde_json::Error>,
    take: &mut dyn FnMut(&RawValue) -> Outcome<()>,
) -> Outcome<()> {
    let mut items = Items {
        take,
        outcome: Ok(()),
    };
    let read = list.deserialize_seq(&mut items);
    items.outcome?;
    read.map_err(|error| malformed(&error))
}

struct Items<'a> {
    take: &'a mut dyn FnMut(&RawValue) -> Outcome<()>,
    outcome: Outcome<()>,
}

impl<'de> de::Visitor<'de> for &mut Items<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while self.outcome.is_ok()
            && let Some(item) = list.next_element::<Raw>()?
        {
            self.outcome = (self.take)(&item);
        }
        Ok(())
    }
}
