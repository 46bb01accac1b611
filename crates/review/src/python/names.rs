//! Python's own names.

pub(crate) const BUILTINS: &str = "builtins";

/// Exceptions and constants are left out: no allowlist should have to name them.
const FUNCTIONS: &str = "__import__ abs aiter all anext any ascii bin bool breakpoint bytearray \
    bytes callable chr classmethod compile complex delattr dict dir divmod enumerate eval exec \
    exit filter float format frozenset getattr globals hasattr hash help hex id input int \
    isinstance issubclass iter len list locals map max memoryview min next object oct open ord \
    pow print property quit range repr reversed round set setattr slice sorted staticmethod str \
    sum super tuple type vars zip";

pub(crate) fn is_builtin(name: &str) -> bool {
    static SET: std::sync::LazyLock<std::collections::HashSet<&str>> =
        std::sync::LazyLock::new(|| FUNCTIONS.split(' ').collect());
    SET.contains(name)
}

/// Libraries hold the modules that they import, so `random._os` is `os`.
pub(crate) fn canonical(name: &str) -> &str {
    let (owner, last) = name.rsplit_once('.').unwrap_or(("", name));
    match last {
        "__builtins__" => BUILTINS,
        "posix" if owner.is_empty() => "os",
        "_os" | "_sys" if !owner.is_empty() => &last[1..],
        "os" | "sys" | "subprocess" | BUILTINS => last,
        _ => name,
    }
}
