use crate::python;

#[test]
fn names_are_followed_through_imports_and_aliases() {
    python(
        "strict",
        &[
            "import os\nos.⟨attribute⟩system('ls')",
            "import os as o\no.⟨attribute⟩system('ls')",
            "import os.path\nos.⟨attribute⟩system('ls')",
            "from os import path, ⟨attribute⟩system as run\nrun('ls')",
            "from os import *\nprint(getcwd())\n⟨attribute⟩system('ls')",
            "import os\na, b = 1, os\nc = b if a else None\nc.⟨attribute⟩system('ls')",
            "import posix\nposix.⟨attribute⟩system('ls')",
            "import random\nrandom._os.⟨attribute⟩system('ls')",
            "try:\n  import os as o\nexcept ImportError:\n  o = None\no.⟨attribute⟩system('ls')",
            "def f():\n  o.⟨attribute⟩system('ls')\nimport os as o",
            "[m.⟨attribute⟩system for _ in [1] if (m := os)]",
            "import json, ⟨import⟩subprocess\nsubprocess.run(['ls'])",
            "from ⟨import⟩ctypes.util import find_library",
            "from ⟨import⟩concurrent.futures import ThreadPoolExecutor",
            "from multiprocessing import ⟨import⟩dummy",
            "import builtins\nbuiltins.⟨builtin⟩eval('1')",
            "from builtins import ⟨builtin⟩exec as run",
            "__builtins__.⟨builtin⟩eval('1'); __builtins__[⟨builtin⟩'exec']",
            "run = ⟨builtin⟩eval\nlist(map(⟨builtin⟩eval, ['1']))",
            "⟨builtin⟩ｅｖａｌ('1')",
        ],
    );
}

#[test]
fn lookups_by_text_are_followed_or_refused() {
    python(
        "strict",
        &[
            "⟨builtin⟩__import__('os').⟨attribute⟩system('ls')",
            "⟨builtin⟩__import__('os.path').⟨attribute⟩system('ls')",
            "import importlib\nimportlib.import_module(⟨import⟩'socket')",
            "from importlib import import_module as load\nload('os').⟨attribute⟩system",
            "import importlib\nimportlib.import_module(⟨computed_name⟩input())",
            "import importlib\nname = 'js' + 'on'\nimportlib.import_module(name)",
            "import os\ngetattr(os, ⟨attribute⟩'system')",
            "import os\ngetattr(os, ⟨attribute⟩'sys' + 'tem')",
            "import os\ngetattr(os, ⟨computed_name⟩input())",
            "import os\nvars(os)[⟨attribute⟩'system']; os.__dict__[⟨attribute⟩'system']",
            "import sys\nsys.modules['os'].⟨attribute⟩system; sys.modules[⟨import⟩'pickle']",
            "import numpy as np\nfor name in ('sum', 'min'):\n  getattr(np, name)([1])",
        ],
    );
}

#[test]
fn words_that_only_look_alike_are_no_finding() {
    let cases = [
        "print('eval(x); import subprocess')  # os.system('ls')",
        "'''\nimport socket\n'''",
        "import re, pandas as pd\nre.compile('a'); pd.DataFrame().eval('a + b'); pd.eval('1')",
        "from re import compile\ncompile('a')",
        "import ast\nast.literal_eval('1')",
        "import platform\nplatform.system(); row.system; model.eval(); f(eval=1)",
        "from scipy import signal\nimport numpy as np\nnp.zeros(1).ctypes",
        "for os in ('linux', 'mac'):\n  os.system",
        "from __future__ import annotations",
    ];
    python("strict", &cases);
    python("analyst", &cases);
}

#[test]
fn the_codes_own_names_hide_builtins_where_python_says_so() {
    python(
        "analyst",
        &[
            "def eval(x): return x\neval(1)",
            "def f(): return eval(1)\ndef eval(x): return x",
            "def f(eval, *exec, **compile): return eval(exec, compile)",
            "lambda eval: eval(1)",
            "[eval(1) for eval in fs]\n⟨builtin⟩eval('1')",
            "[eval for eval in ⟨builtin⟩eval('[]')]",
            "train, eval = split()\nprint(eval)",
            "with f() as exec: exec()",
            "match x:\n  case [eval, *exec]: eval(exec)",
            "def f():\n  global eval\n  eval = 1\n  return eval",
            "def f(eval): pass\n⟨builtin⟩eval('1')",
            "def f(eval=⟨builtin⟩eval): eval('1')",
            "class A:\n  def eval(self): return ⟨builtin⟩eval('1')\n  other = eval",
            "eval = ⟨builtin⟩eval",
            "⟨builtin⟩eval('1')\ndef eval(x): pass",
            "eval = 1\ndel eval\n⟨builtin⟩eval('1')",
            "eval: int\n⟨builtin⟩eval('1')",
        ],
    );
}

#[test]
fn code_is_found_wherever_it_can_stand() {
    python(
        "analyst",
        &[
            "f'eval {⟨builtin⟩eval(x)} {1:{⟨builtin⟩exec(y)}}'",
            "@⟨builtin⟩eval\nclass A(⟨builtin⟩exec('')): pass",
            "def f(a: ⟨builtin⟩eval('int')) -> ⟨builtin⟩eval('int'): pass",
            "销售 = '😀'; ⟨builtin⟩eval(销售)",
            "().__class__.__base__.⟨attribute⟩__subclasses__()",
        ],
    );
}

#[test]
fn asynchronous_code_is_a_rule_of_its_own() {
    python(
        "strict",
        &[
            "async def ⟨async⟩f():\n  ⟨async⟩async with a: ⟨async⟩await b",
            "⟨async⟩await f()",
            "[x ⟨async⟩async for x in y]",
            "import ⟨import⟩asyncio",
        ],
    );
    python("analyst", &["async def f(): pass\nawait f()"]);
}

#[test]
fn a_partly_allowed_module_gives_only_that_part() {
    python(
        "analyst",
        &[
            "import urllib.parse\nurllib.parse.quote('a')",
            "from urllib.parse import *",
            "from urllib import parse, ⟨import⟩request",
            "import urllib\nurllib.⟨import⟩request.urlopen(a)",
            "import ⟨import⟩urllib.request",
            "from ⟨import⟩urllib import *",
            "import urllib\ngetattr(urllib, ⟨computed_name⟩name)",
        ],
    );
}

#[test]
fn workflow_steps_get_their_lists() {
    python(
        "code-node",
        &[
            "import json, numpy as np, matplotlib.pyplot as plt\ndef main(a): return getattr(a, 'real')",
            "import ⟨import⟩os, ⟨import⟩sys, ⟨import⟩pathlib, ⟨import⟩sqlite3, ⟨import⟩urllib.parse",
            "__import__(⟨import⟩'os')",
            "import random\nrandom.⟨import⟩_os",
            "⟨builtin⟩super(); ⟨builtin⟩setattr(a, 'b', 1)",
            "getattr(a, ⟨computed_name⟩b); a.⟨attribute⟩__class__; getattr(a, ⟨attribute⟩'__class__')",
            "open(task_tmpdir + '/a', 'w'); open('/tmp/a'); open(⟨path⟩'/etc/passwd')",
        ],
    );
}
