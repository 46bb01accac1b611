//! Ids, limits and results. No I/O.
