//! The functions of `fs` that take a path.

use crate::meaning::Meaning;
use crate::paths::Access;

/// What the function does with its first and its second argument.
pub(super) fn accesses(function: &str, second: Option<&Meaning>) -> [Option<Access>; 2] {
    if function == "process.chdir" {
        return [Some(Access::Enter), None];
    }
    let name = function.strip_prefix("fs.").unwrap_or_default();
    let name = name.strip_prefix("promises.").unwrap_or(name);
    let (read, write) = (Some(Access::Read), Some(Access::Write));
    match name.strip_suffix("Sync").unwrap_or(name) {
        "open" => [Some(Access::by_mode(second)), None],
        "readFile" | "readdir" | "opendir" | "readlink" | "createReadStream" | "stat" | "lstat"
        | "exists" | "access" | "watch" | "glob" => [read, None],
        "writeFile" | "appendFile" | "createWriteStream" | "mkdir" | "mkdtemp" | "rm" | "rmdir"
        | "unlink" | "truncate" | "chmod" => [write, None],
        "copyFile" | "cp" | "link" | "symlink" => [read, write],
        "rename" => [write, write],
        _ => [None, None],
    }
}
