//! Between columns and our types.

use fumehood_types::{Owner, Timestamp, from_word};
use serde::de::DeserializeOwned;
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::Error;

pub(crate) fn user_column(owner: &Owner) -> &str {
    owner.user.as_deref().unwrap_or_default()
}

pub(crate) fn json_column(value: Option<&impl serde::Serialize>) -> Result<Option<String>, Error> {
    Ok(value.map(serde_json::to_string).transpose()?)
}

pub(crate) trait Columns {
    /// An id, or a variant's name.
    fn word<T: DeserializeOwned>(&self, column: &str) -> Result<T, Error>;
    fn optional_word<T: DeserializeOwned>(&self, column: &str) -> Result<Option<T>, Error>;
    /// SQL's null reads as JSON's.
    fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T, Error>;
    fn count(&self, column: &str) -> Result<u64, Error>;
    fn time(&self, column: &str) -> Result<Timestamp, Error>;
    fn optional_time(&self, column: &str) -> Result<Option<Timestamp>, Error>;
    fn owner(&self) -> Result<Owner, Error>;
}

impl Columns for AnyRow {
    fn word<T: DeserializeOwned>(&self, column: &str) -> Result<T, Error> {
        Ok(from_word(&self.try_get::<String, _>(column)?)?)
    }

    fn optional_word<T: DeserializeOwned>(&self, column: &str) -> Result<Option<T>, Error> {
        Ok(self
            .try_get::<Option<String>, _>(column)?
            .as_deref()
            .map(from_word)
            .transpose()?)
    }

    fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T, Error> {
        Ok(serde_json::from_str(
            self.try_get::<Option<String>, _>(column)?
                .as_deref()
                .unwrap_or("null"),
        )?)
    }

    fn count(&self, column: &str) -> Result<u64, Error> {
        Ok(self.try_get::<i64, _>(column)?.max(0).cast_unsigned())
    }

    fn time(&self, column: &str) -> Result<Timestamp, Error> {
        Ok(Timestamp::from_micros(self.try_get(column)?))
    }

    fn optional_time(&self, column: &str) -> Result<Option<Timestamp>, Error> {
        Ok(self
            .try_get::<Option<i64>, _>(column)?
            .map(Timestamp::from_micros))
    }

    fn owner(&self) -> Result<Owner, Error> {
        let user: String = self.try_get("user_id")?;
        Ok(Owner {
            tenant: self.try_get("tenant")?,
            user: Some(user).filter(|user| !user.is_empty()),
        })
    }
}
