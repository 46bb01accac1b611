//! What to do instead of something that is often refused.

use fumehood_types::Language;

const NO_PROGRAMS: &str = "Do the work in this process, with the libraries that are installed.";
const NO_NETWORK: &str = "Use the data that the run was given, or a tool that fetches it.";
const NO_THREADS: &str = "Do the steps one after another, in a plain loop.";

/// Names, or the starts of names before a `*`, and the advice for them.
type Table = &'static [(&'static str, &'static str)];

const PYTHON: Table = &[
    (
        "eval exec compile",
        "Write the code out directly. To read a value from text, use `ast.literal_eval` or `json.loads`.",
    ),
    (
        "__import__ importlib",
        "Use an `import` statement that names the module.",
    ),
    (
        "subprocess pty os.system os.popen os.exec* os.spawn* os.posix_spawn* os.fork*",
        NO_PROGRAMS,
    ),
    ("socket ssl http urllib requests httpx", NO_NETWORK),
    ("threading multiprocessing concurrent asyncio", NO_THREADS),
    (
        "pickle marshal shelve",
        "Keep data as JSON, CSV or Parquet instead.",
    ),
    ("ctypes cffi", "Use Python or NumPy instead of native code."),
    (
        "setattr delattr",
        "Name the attribute in the code, or use a dictionary.",
    ),
    (
        "super",
        "Call the base class by name, as in `Base.method(self)`.",
    ),
    ("__class__", "Use `type(value)` or `isinstance` instead."),
];

const JAVASCRIPT: Table = &[
    (
        "eval Function vm",
        "Write the code out directly. To read a value from text, use `JSON.parse`.",
    ),
    ("import", "Use `require` with the module's name."),
    ("child_process cluster", NO_PROGRAMS),
    ("net dgram tls http https http2", NO_NETWORK),
    ("worker_threads", NO_THREADS),
];

pub(crate) fn instead_of(name: &str, language: Language) -> Option<&'static str> {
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
        .map(|(_, advice)| *advice)
}
