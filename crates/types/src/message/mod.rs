//! A sentence as an id and arguments. Its words are in the catalogue, `messages/`.

mod argument;
mod catalogue;
mod locale;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

pub use argument::{Argument, ToMessage};
pub use locale::Locale;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The catalogue's entry `id`, with arguments written `name = value`, `name` or `owner.name`.
///
/// A value that is a [`ToMessage`] is kept as it is. Any other is displayed, and stays text.
#[macro_export]
macro_rules! msg {
    ($id:literal) => {
        $crate::Message::entry($id)
    };
    ($id:literal, $($($name:ident).+ $(= $value:expr)?),+ $(,)?) => {
        $crate::Message::entry_with($id, [$($crate::msg!(@named $($name).+ $(= $value)?)),+])
    };
    (@named $name:ident = $value:expr) => {
        (stringify!($name), $crate::message::Argument::new(&$value).to_argument())
    };
    (@named $($name:ident).+) => {
        $crate::msg!(@last $($name).+ = $($name).+)
    };
    (@last $name:ident = $value:expr) => {
        $crate::msg!(@named $name = $value)
    };
    (@last $owner:ident . $($name:ident).+ = $value:expr) => {
        $crate::msg!(@last $($name).+ = $value)
    };
}

/// `Err(Error::Kind(msg!(..)))`, with the `Error` that is in scope.
#[macro_export]
macro_rules! err {
    ($kind:ident, $($message:tt)+) => {
        Err(Error::$kind($crate::msg!($($message)+)))
    };
}

/// It displays in English, except within [`Locale::show`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Message {
    /// Words that are not Fumehood's own. They are never parsed or translated.
    Text(String),
    List(Vec<Message>),
    Entry(MessageRef),
}

/// The entry of the message catalogue from which the text beside it was made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct MessageRef {
    #[schema(value_type = String)]
    pub id: Cow<'static, str>,
    /// Each is a string, another reference, or a list of those.
    #[schema(value_type = HashMap<String, Value>)]
    pub arguments: BTreeMap<Cow<'static, str>, Message>,
}

impl Message {
    #[doc(hidden)]
    pub const fn entry(id: &'static str) -> Self {
        Self::Entry(MessageRef {
            id: Cow::Borrowed(id),
            arguments: BTreeMap::new(),
        })
    }

    #[doc(hidden)]
    pub fn entry_with<const N: usize>(id: &'static str, named: [(&'static str, Self); N]) -> Self {
        Self::Entry(MessageRef {
            id: Cow::Borrowed(id),
            arguments: named.map(|(name, value)| (name.into(), value)).into(),
        })
    }

    /// The two fields in which a record holds a message: its English text, and its reference.
    pub fn into_fields(self) -> (String, Option<MessageRef>) {
        match self {
            Self::Text(text) => (text, None),
            message => (message.render(Locale::English), message.into_reference()),
        }
    }

    /// The same, for a field that may be null.
    pub fn optional_fields(message: Option<Self>) -> (Option<String>, Option<MessageRef>) {
        let (text, reference) = message.map(Self::into_fields).unzip();
        (text, reference.flatten())
    }

    /// The same, for a list of the catalogue's entries.
    pub fn list_fields(messages: Vec<Self>) -> (Vec<String>, Vec<MessageRef>) {
        let (texts, references): (_, Vec<_>) = messages.into_iter().map(Self::into_fields).unzip();
        (texts, references.into_iter().flatten().collect())
    }

    /// A record of another version may have no reference, or one that this catalogue cannot fill.
    pub fn from_fields(text: &str, reference: Option<&MessageRef>) -> Self {
        (reference.cloned().map(Self::Entry))
            .filter(|message| message.render(Locale::English) == text)
            .unwrap_or_else(|| text.into())
    }

    fn into_reference(self) -> Option<MessageRef> {
        match self {
            Self::Entry(reference) => Some(reference),
            Self::Text(_) | Self::List(_) => None,
        }
    }

    /// What `edit` makes of the English text. If that differs, the arguments go, since they would
    /// hold what was cut or masked.
    #[must_use]
    pub fn edited(self, edit: impl FnOnce(&str) -> String) -> Self {
        let text = self.render(Locale::English);
        match edit(&text) {
            same if same == text => self,
            other => Self::Text(other),
        }
    }

    fn render(&self, locale: Locale) -> String {
        let mut text = String::new();
        catalogue::write(&mut text, self, locale);
        text
    }
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.render(Locale::current()))
    }
}

impl std::error::Error for Message {}

impl PartialEq<&str> for Message {
    fn eq(&self, text: &&str) -> bool {
        self.render(Locale::English) == *text
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl<T: ToMessage + ?Sized> From<&T> for Message {
    fn from(value: &T) -> Self {
        value.to_message()
    }
}

/// For a model, or for a protocol that has no place for an id.
impl From<Message> for String {
    fn from(message: Message) -> Self {
        message.into_fields().0
    }
}

impl<T: Into<Message>> FromIterator<T> for Message {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

/// Such as "a, b and c", or "none".
pub fn in_words(items: impl IntoIterator<Item = impl Into<Message>>) -> Message {
    match items.into_iter().collect() {
        Message::List(items) if items.is_empty() => msg!("common-none"),
        items => msg!("common-list", items),
    }
}
