//! The keys of encrypted columns. A random data key encrypts them, and is itself stored encrypted
//! under the operator's key, which is never in the database.

use std::io::ErrorKind;
use std::path::Path;

use sqlx::{AssertSqlSafe, Row};

use crate::bucket::PAIRING;
use crate::cipher::{Cipher, new_secret};
use crate::database::{Database, Transaction};
use crate::{Error, format};

pub(crate) const KEY_FILE: &str = "encryption-key";
const DATA_KEY: &str = "data-key";
const FIND_DATA_KEY: &str = "SELECT secret FROM secrets WHERE name = $1";
/// Each table, its encrypted column, and what names a row.
const COLUMNS: [[&str; 3]; 4] = [
    ["secrets", "secret", "name"],
    ["sessions", "recipe", "id"],
    ["approvals", "resume", "id"],
    ["host_tools", "definition", "tenant || '/' || name"],
];

/// Where the operator's key comes from.
#[derive(Clone, Copy)]
pub(crate) enum KeySource<'a> {
    Setting(&'a str),
    /// A data folder, which the caller has locked.
    Folder(&'a Path),
}

pub(crate) struct Keys {
    pub cipher: Cipher,
    data_key: String,
    operators: Cipher,
}

impl KeySource<'_> {
    /// A key is made only while nothing depends on another.
    fn load(self, is_in_use: bool) -> Result<Cipher, Error> {
        let folder = match self {
            Self::Setting(key) => return Ok(Cipher::new(key)),
            Self::Folder(folder) => folder,
        };
        let path = folder.join(KEY_FILE);
        let key = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound && is_in_use => {
                return Err(Error::KeyMissing(path));
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let key = new_secret();
                format::write_durably(folder, KEY_FILE, &key).map(|()| key)
            }
            read => read,
        };
        let key = key.map_err(|source| Error::KeyUnreadable { path, source })?;
        if key.trim().len() < crate::MIN_KEY_LENGTH {
            return Err(self.refusal());
        }
        Ok(Cipher::new(key.trim()))
    }

    fn refusal(self) -> Error {
        Error::WrongKey(match self {
            Self::Setting(_) => "storage.encryption_key".to_owned(),
            Self::Folder(folder) => folder.join(KEY_FILE).display().to_string(),
        })
    }
}

impl Keys {
    /// The first to open a database makes its data key, and encrypts what it holds.
    pub async fn open(database: &Database, source: KeySource<'_>) -> Result<Self, Error> {
        let find = || sqlx::query_scalar::<_, String>(FIND_DATA_KEY).bind(DATA_KEY);
        let stored = find().fetch_optional(&database.readers).await?;
        let operators = source.load(stored.is_some())?;
        let stored = if let Some(stored) = stored {
            stored
        } else {
            encrypt_database(database, &operators).await?;
            find().fetch_one(&database.readers).await?
        };
        let data_key = operators.decrypt("secrets", DATA_KEY, &stored);
        let data_key = data_key.map_err(|_| source.refusal())?;
        Ok(Self {
            cipher: Cipher::new(&data_key),
            data_key,
            operators,
        })
    }

    /// For records that were copied from `source`, which may have had another operator's key.
    pub async fn take_over(&self, source: &Self, into: &mut Transaction) -> Result<(), Error> {
        store_data_key(into, &self.operators, &source.data_key).await
    }
}

async fn store_data_key(into: &mut Transaction, under: &Cipher, key: &str) -> Result<(), Error> {
    sqlx::query(
        "INSERT INTO secrets (name, secret) VALUES ($1, $2)
         ON CONFLICT (name) DO UPDATE SET secret = excluded.secret",
    )
    .bind(DATA_KEY)
    .bind(under.encrypt("secrets", DATA_KEY, key))
    .execute(&mut **into)
    .await?;
    Ok(())
}

/// One transaction, so a database with a data key has no plain value, and one without has no other.
async fn encrypt_database(database: &Database, operators: &Cipher) -> Result<(), Error> {
    database.set_foreign_keys(false).await?;
    let mut transaction = database.begin_on(&[DATA_KEY]).await?;
    let find = sqlx::query(FIND_DATA_KEY).bind(DATA_KEY);
    if find.fetch_optional(&mut *transaction).await?.is_none() {
        let data_key = new_secret();
        let cipher = Cipher::new(&data_key);
        for place @ [table, column, _] in COLUMNS {
            encrypt_column(&mut transaction, &cipher, place).await?;
            if database.is_shared() {
                // Old versions of rows stay until the table is written anew. Unlike `VACUUM FULL`,
                // this does that within the transaction.
                let rewrite =
                    format!("ALTER TABLE {table} ALTER {column} TYPE text USING {column} || ''");
                let rewrite = sqlx::query(AssertSqlSafe(rewrite));
                rewrite.execute(&mut *transaction).await?;
            } else {
                crate::sqlite::rewrite_table(&mut transaction, table).await?;
            }
        }
        store_data_key(&mut transaction, operators, &data_key).await?;
    }
    transaction.commit().await?;
    database.set_foreign_keys(true).await?;
    database.sync().await?;
    database.forget_old_pages().await
}

async fn encrypt_column(
    transaction: &mut Transaction,
    cipher: &Cipher,
    [table, column, name]: [&str; 3],
) -> Result<(), Error> {
    let list = format!("SELECT {name} FROM {table} WHERE {column} IS NOT NULL");
    let rows = sqlx::query(AssertSqlSafe(list));
    // One value at a time, since each can hold megabytes.
    for row in rows.fetch_all(&mut **transaction).await? {
        let row: String = row.try_get(0)?;
        if (table, row.as_str()) == ("secrets", PAIRING) {
            continue;
        }
        let read = AssertSqlSafe(format!("SELECT {column} FROM {table} WHERE {name} = $1"));
        let read = sqlx::query_scalar::<_, String>(read).bind(&row);
        let text = read.fetch_one(&mut **transaction).await?;
        let write = format!("UPDATE {table} SET {column} = $2 WHERE {name} = $1");
        sqlx::query(AssertSqlSafe(write))
            .bind(&row)
            .bind(cipher.encrypt(table, &row, &text))
            .execute(&mut **transaction)
            .await?;
    }
    Ok(())
}
