//! Filtered lists, newest first. A cursor names a row, so new rows never shift a page.

use std::fmt::Write;

use fumehood_types::{Owner, Page};
use futures_util::TryStreamExt;
use sqlx::any::AnyRow;
use sqlx::{AnyPool, AssertSqlSafe, Row};

use crate::Error;
use crate::database::Query;
use crate::row::user_column;

pub const MAX_PAGE_SIZE: u32 = 500;
/// A page ends early once its rows' code passes this, since one entry can hold megabytes.
const MAX_PAGE_BYTES: usize = 8 * 1024 * 1024;

#[derive(Clone, Debug)]
pub struct Paging {
    pub limit: u32,
    pub cursor: Option<String>,
}

enum Value {
    Text(String),
    Number(i64),
}

/// A query on a table with `created_at` and `id`. Only constant text becomes SQL; values are bound.
pub(crate) struct Listing {
    sql: String,
    values: Vec<Value>,
}

impl Listing {
    /// `select` ends in a `WHERE` clause.
    pub fn new(select: &'static str) -> Self {
        Self {
            sql: select.to_owned(),
            values: Vec::new(),
        }
    }

    pub fn owned_by(self, owner: &Owner) -> Self {
        self.text("tenant =", Some(&owner.tenant))
            .text("user_id =", Some(user_column(owner)))
    }

    pub fn text(self, comparison: &'static str, value: Option<impl Into<String>>) -> Self {
        self.and(comparison, value.map(|text| Value::Text(text.into())))
    }

    pub fn number(self, comparison: &'static str, value: Option<i64>) -> Self {
        self.and(comparison, value.map(Value::Number))
    }

    /// `%` and `_` in the text stand for themselves.
    pub fn containing(mut self, lowered: &'static str, text: Option<&str>) -> Self {
        if let Some(text) = text {
            let escaped = text
                .replace('!', "!!")
                .replace('%', "!%")
                .replace('_', "!_");
            self.values.push(Value::Text(format!("%{escaped}%")));
            let number = self.values.len();
            let _ = write!(self.sql, " AND {lowered} LIKE LOWER(${number}) ESCAPE '!'");
        }
        self
    }

    /// `start` opens a bracket and ends in a comparison.
    pub fn subquery(self, start: &'static str, value: &str) -> Self {
        let mut listing = self.text(start, Some(value));
        listing.sql.push(')');
        listing
    }

    /// Repeats the condition of a partial index, which a bound value cannot be shown to meet.
    pub fn when(mut self, applies: bool, condition: &'static str) -> Self {
        if applies {
            let _ = write!(self.sql, " AND {condition}");
        }
        self
    }

    fn and(mut self, comparison: &'static str, value: Option<Value>) -> Self {
        if let Some(value) = value {
            self.values.push(value);
            let _ = write!(self.sql, " AND {comparison} ${}", self.values.len());
        }
        self
    }

    fn into_query(self) -> Query {
        self.values
            .into_iter()
            .fold(
                sqlx::query(AssertSqlSafe(self.sql)),
                |query, value| match value {
                    Value::Text(text) => query.bind(text),
                    Value::Number(number) => query.bind(number),
                },
            )
    }

    pub async fn first<T>(
        mut self,
        pool: &AnyPool,
        order: &'static str,
        read: fn(&AnyRow) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let _ = write!(self.sql, " ORDER BY {order} LIMIT 1");
        self.into_query()
            .fetch_optional(pool)
            .await?
            .as_ref()
            .map(read)
            .transpose()
    }

    pub async fn fetch<T>(
        mut self,
        pool: &AnyPool,
        paging: &Paging,
        read: fn(&AnyRow) -> Result<T, Error>,
    ) -> Result<Page<T>, Error> {
        if let Some(cursor) = &paging.cursor {
            let (time, id) = cursor
                .split_once('.')
                .filter(|_| !cursor.contains('\0'))
                .ok_or(Error::BadCursor)?;
            self.values
                .push(Value::Number(time.parse().map_err(|_| Error::BadCursor)?));
            self.values.push(Value::Text(id.to_owned()));
            let last = self.values.len();
            let _ = write!(self.sql, " AND (created_at, id) < (${}, ${last})", last - 1);
        }
        let _ = write!(
            self.sql,
            " ORDER BY created_at DESC, id DESC LIMIT {}",
            u64::from(paging.limit) + 1
        );
        let mut rows = self.into_query().fetch(pool);
        let mut items = Vec::new();
        let mut last = None;
        let mut bytes = 0;
        while let Some(row) = rows.try_next().await? {
            if items.len() == paging.limit as usize || bytes > MAX_PAGE_BYTES {
                return Ok(Page {
                    items,
                    next_cursor: last,
                });
            }
            bytes += ["code", "subject"]
                .into_iter()
                .filter_map(|column| row.try_get::<String, _>(column).ok())
                .map(|text| text.len())
                .sum::<usize>();
            last = Some(format!(
                "{}.{}",
                row.try_get::<i64, _>("created_at")?,
                row.try_get::<String, _>("id")?
            ));
            items.push(read(&row)?);
        }
        Ok(Page {
            items,
            next_cursor: None,
        })
    }
}
