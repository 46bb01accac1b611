//! Both ends of an inspection in the jailed worker. The job and its outcome pass through files,
//! since either may be too large for a message.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use fumehood_types::{InspectOptions, Inspection, MIB, TableFault, TableRefusal, msg};
use rustix::fs::{MemfdFlags, memfd_create};
use serde::{Deserialize, Serialize};

const MAX_OUTCOME_BYTES: u64 = 64 * MIB;

type Outcome = Result<Inspection, TableRefusal>;

#[derive(Serialize, Deserialize)]
pub(super) struct TableJob {
    pub name: String,
    pub options: InspectOptions,
}

impl TableJob {
    /// The file that the worker reads, and then overwrites with the outcome.
    pub fn post(&self) -> io::Result<File> {
        let mailbox = File::from(memfd_create("inspection", MemfdFlags::CLOEXEC)?);
        replace(&mailbox, self)?;
        Ok(mailbox)
    }
}

/// The worker's side.
pub(crate) fn carry_out(mailbox: &File, content: &File, clean: Option<&File>) -> io::Result<()> {
    let TableJob { name, options } = serde_json::from_reader(BufReader::new(mailbox))?;
    // The format libraries panic on some damaged files.
    let inspect = || fumehood_tables::inspect(&name, content, &options, clean);
    let outcome: Outcome = catch_unwind(AssertUnwindSafe(inspect)).unwrap_or_else(|_| {
        let message = msg!("table-damaged-or-unknown");
        Err(TableRefusal::new(TableFault::Unreadable, message))
    });
    replace(mailbox, &outcome)
}

/// `None` if it is too large or makes no sense, for the worker may have been subverted.
pub(super) fn collect(mut mailbox: File) -> Option<Outcome> {
    mailbox.rewind().ok()?;
    serde_json::from_reader(BufReader::new(mailbox.take(MAX_OUTCOME_BYTES))).ok()
}

fn replace(mut mailbox: &File, content: &impl Serialize) -> io::Result<()> {
    mailbox.set_len(0)?;
    mailbox.rewind()?;
    let mut writer = BufWriter::new(mailbox);
    serde_json::to_writer(&mut writer, content)?;
    writer.flush()?;
    mailbox.rewind()
}
