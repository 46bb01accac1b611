//! The names that JavaScript and Node define.

use std::collections::HashSet;
use std::sync::LazyLock;

pub(crate) const GLOBAL_OBJECT: &str = "globalThis";
pub(super) const REQUIRE: &str = "require";
/// `import()` is listed among the builtins under this name.
pub(super) const DYNAMIC_IMPORT: &str = "import";

/// Errors and constants are left out: no allowlist should have to name them.
const GLOBALS: &str = "AbortController AbortSignal Array ArrayBuffer Atomics BigInt \
    BigInt64Array BigUint64Array Blob Boolean BroadcastChannel Buffer CompressionStream DataView \
    Date DecompressionStream Event EventSource EventTarget File FinalizationRegistry \
    Float32Array Float64Array FormData Function Headers Int16Array Int32Array Int8Array Intl \
    JSON Map Math MessageChannel Number Object Promise Proxy ReadableStream Reflect RegExp \
    Request Response Set SharedArrayBuffer String Symbol TextDecoder TextEncoder \
    TransformStream URL URLSearchParams Uint16Array Uint32Array Uint8Array Uint8ClampedArray \
    WeakMap WeakRef WeakSet WebAssembly WebSocket WritableStream atob btoa clearImmediate \
    clearInterval clearTimeout console crypto decodeURI decodeURIComponent encodeURI \
    encodeURIComponent escape eval fetch global globalThis import isFinite isNaN module \
    navigator parseFloat parseInt performance process queueMicrotask require setImmediate \
    setInterval setTimeout structuredClone unescape";

pub(crate) fn is_builtin(name: &str) -> bool {
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| GLOBALS.split(' ').collect());
    SET.contains(name)
}

pub(crate) fn canonical(name: &str) -> &str {
    match name {
        "global" => GLOBAL_OBJECT,
        "process.mainModule" | "require.main" => "module",
        "module.require" | "module._load" | "process.getBuiltinModule" => REQUIRE,
        _ => name.strip_suffix(".default").unwrap_or(name),
    }
}
