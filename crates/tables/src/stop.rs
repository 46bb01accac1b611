//! Why a pass over a table ends early.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fumehood_types::{Message, TableFault, TableRefusal, ToMessage, msg};

pub(crate) type Outcome<T> = Result<T, Stop>;

#[derive(Debug)]
pub(crate) enum Stop {
    /// The visitor has seen all the rows it needs.
    Enough,
    Refused(TableRefusal),
}

impl Stop {
    /// A library's own message may quote a cell, so it is never passed on.
    pub fn damaged(format: impl ToMessage) -> Self {
        let message = msg!("table-damaged", format);
        Self::Refused(TableRefusal::new(TableFault::Unreadable, message))
    }

    pub fn into_refusal(self) -> TableRefusal {
        match self {
            Self::Refused(refusal) => refusal,
            Self::Enough => unreachable!("whoever ends a pass early expects that"),
        }
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        let message = msg!("table-io-failed", kind = error.kind());
        Self::Refused(TableRefusal::new(TableFault::Unreadable, message))
    }
}

/// For a call of a format's library, which may panic on a damaged file as well as fail.
pub(crate) fn guarded<T, E>(
    format: impl ToMessage,
    call: impl FnOnce() -> Result<T, E>,
) -> Outcome<T> {
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(value)) => Ok(value),
        _ => Err(Stop::damaged(format)),
    }
}

pub(crate) fn refuse<T>(fault: TableFault, message: Message) -> Outcome<T> {
    Err(Stop::Refused(TableRefusal::new(fault, message)))
}

pub(crate) fn too_many_columns<T>() -> Outcome<T> {
    let most = crate::MAX_COLUMNS;
    refuse(TableFault::TooLarge, msg!("table-column-limit", most))
}

pub(crate) fn empty<T>() -> Outcome<T> {
    refuse(TableFault::Empty, msg!("table-empty"))
}

/// For a pass that may be ended early.
pub(crate) fn or_enough(outcome: Outcome<()>) -> Outcome<()> {
    match outcome {
        Err(Stop::Enough) => Ok(()),
        other => other,
    }
}
