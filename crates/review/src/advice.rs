//! What to do instead of something that is often refused.

use fumehood_types::{Language, Message, msg};

const NO_PROGRAMS: Message = msg!("review-fix-programs");
const NO_NETWORK: Message = msg!("review-fix-network");
const NO_THREADS: Message = msg!("review-fix-threads");

/// Names, or the starts of names before a `*`, and the advice for them.
type Table = &'static [(&'static str, Message)];

const PYTHON: Table = &[
    ("eval exec compile", msg!("review-fix-python-eval")),
    ("__import__ importlib", msg!("review-fix-import")),
    (
        "subprocess pty os.system os.popen os.exec* os.spawn* os.posix_spawn* os.fork*",
        NO_PROGRAMS,
    ),
    ("socket ssl http urllib requests httpx", NO_NETWORK),
    ("threading multiprocessing concurrent asyncio", NO_THREADS),
    ("pickle marshal shelve", msg!("review-fix-pickle")),
    ("ctypes cffi", msg!("review-fix-native")),
    ("setattr delattr", msg!("review-fix-setattr")),
    ("super", msg!("review-fix-super")),
    ("__class__", msg!("review-fix-class")),
];

const JAVASCRIPT: Table = &[
    ("eval Function vm", msg!("review-fix-javascript-eval")),
    ("import", msg!("review-fix-require")),
    ("child_process cluster", NO_PROGRAMS),
    ("net dgram tls http https http2", NO_NETWORK),
    ("worker_threads", NO_THREADS),
];

pub(crate) fn instead_of(name: &str, language: Language) -> Option<Message> {
    let table = match language {
        Language::Python => PYTHON,
        _ => JAVASCRIPT,
    };
    let covers = |entry: &str| match entry.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name
            .strip_prefix(entry)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.')),
    };
    table
        .iter()
        .find(|(names, _)| names.split(' ').any(covers))
        .map(|(_, advice)| advice.clone())
}
