use fumehood_types::Language;
use serde_json::json;

use crate::{check, extending, python};

#[test]
fn harmless_magics_pass() {
    python(
        "strict",
        &[
            "%matplotlib inline\nimport json",
            "%config InlineBackend.rc = {'font.size': 10}\n%load_ext autoreload\n%pwd",
            "%%time\nx = 1",
            "%timeit -n 10 -r3 sum(range(9))",
            "if True:\n  %time x = 5 % 3\n  y = %time x != 1",
            "%time",
            "%env A=1",
            "%matplotlib inline\nx = (5\n%len('a'))\ny = '''\n!ls\n'''",
            "%%writefile /tmp/a.py\nimport subprocess",
        ],
    );
}

#[test]
fn shell_escapes_are_refused_with_the_shell() {
    python(
        "analyst",
        &[
            "⟨shell⟩!ls",
            "for a in b:\n  files = ⟨shell⟩!ls \\\n -l\n⟨builtin⟩eval(a)",
            "⟨shell⟩%pip install x\n⟨shell⟩%uv pip install x\n⟨shell⟩%ls",
            "# set-up\n\n⟨shell⟩%%bash\nif true; then ls; fi",
            "%time ⟨shell⟩!ls",
            "⟨shell⟩__magics__.system('ls')",
        ],
    );
}

#[test]
fn python_inside_a_magic_is_judged() {
    python(
        "strict",
        &[
            "%time ⟨builtin⟩eval('1')",
            "%timeit -n1 -q import ⟨import⟩socket",
            "%%timeit import ⟨import⟩pickle\n⟨builtin⟩exec('')",
            "%%time\n%%timeit\n⟨builtin⟩exec('')",
            "%matplotlib 销 { ⟨builtin⟩eval('1')}",
            "⟨path⟩%cd /etc",
            "⟨path⟩%%writefile -a notes.txt\ntext",
            "⟨syntax⟩%run other.py",
            "x = 1\n⟨syntax⟩%%time",
            "%matplotlib inline\nx = ⟨syntax⟩(1",
        ],
    );
}

#[test]
fn a_shell_escape_needs_what_it_stands_for() {
    let only = |imports| {
        extending(
            "standard",
            &json!({"python": {"blocked_imports": {"extend": [imports]}}}),
        )
        .unwrap()
    };
    check(
        &only("socket"),
        Language::Python,
        &["!ls {1 + 1} | grep it's"],
    );
    check(&only("subprocess"), Language::Python, &["⟨shell⟩!ls"]);
}
