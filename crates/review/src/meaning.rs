//! What is known of an expression's value without running it.

/// Beyond this a name or text is forgotten, so that `a = a + a` cannot fill the memory.
const MAX_BYTES: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Meaning {
    #[default]
    Unknown,
    /// A module, a builtin or a member of one, by its full name, such as `os.path.join`.
    Name(String),
    /// A string, or a path object.
    Text(Text),
}

/// The default is a text of which nothing is known.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Text {
    pub start: String,
    /// Whether nothing follows `start`.
    pub is_whole: bool,
}

impl Meaning {
    pub fn named(name: &str) -> Self {
        if name.len() > MAX_BYTES {
            return Self::Unknown;
        }
        Self::Name(name.to_owned())
    }

    pub fn literal(text: &str) -> Self {
        if text.len() > MAX_BYTES {
            return Self::Unknown;
        }
        Self::Text(Text {
            start: text.to_owned(),
            is_whole: true,
        })
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Name(name) => Some(name),
            _ => None,
        }
    }

    pub fn whole_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) if text.is_whole => Some(&text.start),
            _ => None,
        }
    }

    /// For `a or b`. A name is worth following, but a text that is one of two is not known.
    pub fn either(self, other: Self) -> Self {
        [self, other]
            .into_iter()
            .find(|meaning| meaning.name().is_some())
            .unwrap_or_default()
    }

    /// Concatenation.
    pub fn followed_by(self, next: &Self) -> Self {
        let Self::Text(mut text) = self else {
            return Self::Unknown;
        };
        match next {
            Self::Text(next) if text.is_whole && text.start.len() < MAX_BYTES => {
                text.start += &next.start;
                text.is_whole = next.is_whole;
            }
            _ => text.is_whole = false,
        }
        Self::Text(text)
    }

    /// As a folder and a name in it.
    pub fn joined(self, next: &Self) -> Self {
        match self.whole_text() {
            Some("") => next.clone(),
            _ => self.followed_by(&Self::literal("/")).followed_by(next),
        }
    }

    /// The same, where an absolute `next` takes the folder's place.
    pub fn resolved(self, next: &Self) -> Self {
        match next {
            Self::Text(text) if text.start.starts_with('/') => next.clone(),
            _ => self.joined(next),
        }
    }

    /// For a format string, whose first field starts with `sign`.
    pub fn up_to(self, sign: char) -> Self {
        let Self::Text(mut text) = self else {
            return Self::Unknown;
        };
        if let Some(field) = text.start.find(sign) {
            text.start.truncate(field);
            text.is_whole = false;
        }
        Self::Text(text)
    }
}
