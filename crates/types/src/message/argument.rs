//! How a value becomes an argument of a message.

use std::fmt::Display;
use std::io;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use super::Message;

/// What can be an argument with its id, or its items, intact.
pub trait ToMessage {
    fn to_message(&self) -> Message;
}

impl ToMessage for Message {
    fn to_message(&self) -> Message {
        self.clone()
    }
}

impl ToMessage for str {
    fn to_message(&self) -> Message {
        Message::Text(self.to_owned())
    }
}

impl ToMessage for String {
    fn to_message(&self) -> Message {
        self.as_str().into()
    }
}

impl ToMessage for Path {
    fn to_message(&self) -> Message {
        self.display().to_string().into()
    }
}

impl ToMessage for PathBuf {
    fn to_message(&self) -> Message {
        self.as_path().into()
    }
}

impl ToMessage for io::Error {
    fn to_message(&self) -> Message {
        let own = self.get_ref().and_then(|inner| inner.downcast_ref());
        own.cloned().unwrap_or_else(|| self.to_string().into())
    }
}

impl<T: ToMessage + ?Sized> ToMessage for &T {
    fn to_message(&self) -> Message {
        T::to_message(self)
    }
}

impl<T: ToMessage> ToMessage for [T] {
    fn to_message(&self) -> Message {
        self.iter().collect()
    }
}

impl<T: ToMessage, const N: usize> ToMessage for [T; N] {
    fn to_message(&self) -> Message {
        self.iter().collect()
    }
}

impl<T: ToMessage> ToMessage for Vec<T> {
    fn to_message(&self) -> Message {
        self.iter().collect()
    }
}

/// Lets `msg!` prefer [`ToMessage`] to [`Display`], with no specialisation: where the bound of this
/// type's method is not met, the compiler goes on to that of the type that it dereferences to.
#[doc(hidden)]
pub struct Argument<'a, T: ?Sized>(Displayed<'a, T>);

#[doc(hidden)]
pub struct Displayed<'a, T: ?Sized>(&'a T);

impl<'a, T: ?Sized> Argument<'a, T> {
    pub fn new(value: &'a T) -> Self {
        Self(Displayed(value))
    }
}

impl<T: ToMessage + ?Sized> Argument<'_, T> {
    pub fn to_argument(&self) -> Message {
        self.0.0.to_message()
    }
}

impl<'a, T: ?Sized> Deref for Argument<'a, T> {
    type Target = Displayed<'a, T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T: Display + ?Sized> Displayed<'_, T> {
    pub fn to_argument(&self) -> Message {
        Message::Text(self.0.to_string())
    }
}
