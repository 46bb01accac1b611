//! When SQLite moves rows within a page, it leaves their old copies in the page's unused space.
//! `secure_delete` misses those, so a deleted record could still be read from the file.

use std::ops::Range;

use sqlx::{Any, Executor};

use crate::Error;
use crate::database::Database;

/// The writer is held for no more than these at a time.
const BATCH_PAGES: i64 = 256;
/// Under these conditions, only a B-tree's page can begin with the bytes that [`gap`] looks for.
const COUNT_PAGES: &str = "SELECT page_count FROM pragma_page_count, pragma_auto_vacuum
    WHERE sqlite_compileoption_used('ENABLE_DBPAGE_VTAB') AND auto_vacuum = 0
    AND page_count < (1 << 24)";

impl Database {
    pub async fn scrub(&self) -> Result<(), Error> {
        if self.is_shared() {
            return Ok(());
        }
        let count = sqlx::query_scalar::<_, i64>(COUNT_PAGES);
        let Some(count) = count.fetch_optional(&self.readers).await? else {
            return self.execute(sqlx::query("VACUUM")).await.map(drop);
        };
        let mut first = 1;
        while first <= count {
            if !scrubbed_pages(&self.readers, first).await?.is_empty() {
                let mut transaction = self.begin().await?;
                for (number, page) in scrubbed_pages(&mut *transaction, first).await? {
                    sqlx::query("UPDATE sqlite_dbpage SET data = $1 WHERE pgno = $2")
                        .bind(page)
                        .bind(number)
                        .execute(&mut *transaction)
                        .await?;
                }
                transaction.commit().await?;
            }
            first += BATCH_PAGES;
        }
        Ok(())
    }
}

/// Those of one batch that need to change, as they should be.
async fn scrubbed_pages(
    database: impl Executor<'_, Database = Any>,
    first: i64,
) -> Result<Vec<(i64, Vec<u8>)>, Error> {
    let pages = sqlx::query_as::<_, (i64, Vec<u8>)>(
        "WITH RECURSIVE batch (n) AS (SELECT $1 UNION ALL SELECT n + 1 FROM batch LIMIT $2)
         SELECT pgno, data FROM batch CROSS JOIN sqlite_dbpage ON pgno = n",
    );
    let pages = pages.bind(first).bind(BATCH_PAGES);
    let mut pages = pages.fetch_all(database).await?;
    pages.retain_mut(|(_, page)| {
        let unused = gap(page).and_then(|gap| page.get_mut(gap));
        let unused = unused.unwrap_or_default();
        let holds_bytes = unused.iter().any(|byte| *byte != 0);
        unused.fill(0);
        holds_bytes
    });
    Ok(pages)
}

/// From the end of a B-tree page's cell pointers to its first cell, as SQLite's file format has it.
fn gap(page: &[u8]) -> Option<Range<usize>> {
    let header_bytes = match page.first()? {
        2 | 5 => 12,
        10 | 13 => 8,
        _ => return None,
    };
    let number_at = |at: usize| usize::from(u16::from_be_bytes([page[at], page[at + 1]]));
    Some(header_bytes + 2 * number_at(3)..number_at(5))
}
