//! What a person who approves code should have pointed out, where the profile refuses nothing.

use super::{CodeRules, LanguageRules, NameRules};

impl CodeRules {
    pub fn advisory() -> Self {
        let blocking = |imports, builtins, attributes| LanguageRules {
            imports: NameRules::blocking(imports),
            builtins: NameRules::blocking(builtins),
            attributes: NameRules::blocking(attributes),
            ..LanguageRules::default()
        };
        Self {
            are_advice: true,
            python: blocking(
                "subprocess pty socket ctypes cffi pickle marshal",
                "eval exec compile __import__",
                "os.system os.popen os.exec* os.spawn* os.posix_spawn* os.fork* os.remove \
                 os.unlink shutil.rmtree __subclasses__ __globals__",
            ),
            javascript: blocking(
                "child_process cluster net dgram tls vm",
                "eval Function",
                "process.binding process.dlopen fs.rm* fs.unlink* fs.promises.rm* fs.promises.unlink",
            ),
            ..Self::default()
        }
    }
}
