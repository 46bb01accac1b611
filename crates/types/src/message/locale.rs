//! The languages of the catalogue.

use std::cell::Cell;
use std::fmt::Display;

thread_local! {
    static CURRENT: Cell<Locale> = const { Cell::new(Locale::English) };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Locale {
    English,
    Chinese,
}

impl Locale {
    /// From a tag such as `zh-CN`, or a POSIX name such as `zh_CN.UTF-8`.
    pub fn named(name: &str) -> Self {
        match name.split(['-', '_', '.']).next() {
            Some("zh") => Self::Chinese,
            _ => Self::English,
        }
    }

    pub fn tag(self) -> &'static str {
        match self {
            Self::English => "en",
            Self::Chinese => "zh-CN",
        }
    }

    /// `value` as text, with each message that it displays in this language. That reaches those
    /// within a chain of errors or a template, and no record that is made meanwhile.
    pub fn show(self, value: impl Display) -> String {
        let before = CURRENT.replace(self);
        let text = value.to_string();
        CURRENT.set(before);
        text
    }

    /// Every entry as JSON, for the console to render.
    pub fn catalogue(self) -> String {
        super::catalogue::to_json(self)
    }

    pub(super) fn current() -> Self {
        CURRENT.get()
    }
}
