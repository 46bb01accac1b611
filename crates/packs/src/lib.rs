//! Saves a folder that hostile code arranges, and may still be changing, and restores it elsewhere.
//!
//! A pack is the content of the files that changed, then an index of the whole folder as JSON,
//! then that index's length in eight bytes. The index says which pack holds each file.
//! Everything here blocks.

mod beneath;
mod index;
mod pack;
mod scan;
mod sync;
#[cfg(test)]
mod tests;
mod unpack;

pub use index::Index;
pub use pack::pack;
pub use sync::sync_changes;
pub use unpack::unpack;
