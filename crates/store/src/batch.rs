//! A whole SQLite transaction in one exchange with SQLite's thread, since each exchange costs more
//! than a small statement.

use sqlx::any::AnyRow;
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyPool};

use crate::Error;
use crate::database::Query;

/// A batch stops midway if it fails or its caller is cancelled. sqlx does not know that a
/// transaction is then open, and would hand it to the next writer.
struct RollbackOnDrop(Option<PoolConnection<Any>>);

impl Drop for RollbackOnDrop {
    fn drop(&mut self) {
        if let Some(mut connection) = self.0.take() {
            tokio::spawn(async move {
                // It fails if the transaction had ended after all, or never began.
                let _ = sqlx::raw_sql("ROLLBACK").execute(&mut *connection).await;
            });
        }
    }
}

pub(crate) async fn run(
    writer: &AnyPool,
    statements: &[&str],
    prepare: impl FnOnce(String) -> Query,
) -> Result<Vec<AnyRow>, Error> {
    let statements = statements.join("; ");
    let batch = prepare(format!("BEGIN IMMEDIATE; {statements}; COMMIT"));
    let mut unfinished = RollbackOnDrop(None);
    let connection = unfinished.0.insert(writer.acquire().await?);
    let rows = batch.fetch_all(&mut **connection).await?;
    unfinished.0 = None;
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::FutureExt;

    use crate::database::Database;

    const STATEMENTS: [&str; 2] = [
        "INSERT INTO halves VALUES (1)",
        // More rows than SQLite's thread sends ahead, so it waits here for the caller.
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000) SELECT i FROM n",
    ];

    #[tokio::test]
    async fn statements_that_are_abandoned_midway_leave_no_transaction_open() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open_sqlite(folder.path(), false).await.unwrap();
        let create = sqlx::query("CREATE TABLE halves (n INTEGER)");
        database.execute(create).await.unwrap();
        for polls in 1..=8 {
            let mut batch = Box::pin(database.atomically(&[], &STATEMENTS, |query| query));
            for _ in 0..polls {
                if batch.as_mut().now_or_never().is_some() {
                    break;
                }
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            drop(batch);

            let later = sqlx::query("INSERT INTO halves VALUES (2)");
            database.execute(later).await.unwrap();
            let stored = sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM halves WHERE n = 2");
            assert_eq!(stored.fetch_one(&database.readers).await.unwrap(), polls);
            database.begin().await.unwrap().commit().await.unwrap();
        }
    }
}
