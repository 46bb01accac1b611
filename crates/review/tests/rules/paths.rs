use fumehood_types::Language;

use crate::{built_in, check, python};

#[test]
fn paths_outside_the_folders_are_found() {
    python(
        "strict",
        &[
            "open(⟨path⟩'/etc/passwd')",
            "open(file=⟨path⟩b'../etc/passwd')",
            "open(⟨path⟩'/tmp/../etc/passwd'); open(⟨path⟩'/tmpfile')",
            "open(⟨path⟩'/workspace/a.txt', 'w'); open(⟨path⟩'a.txt', mode='r+')",
            "folder = '/etc'\nopen(⟨path⟩f'{folder}/{name}'); open(⟨path⟩'/etc/%s' % name)",
            "import os\nos.listdir(⟨path⟩'/'); open(⟨path⟩os.path.join('/', 'etc', name))",
            "from pathlib import Path\n⟨path⟩(Path('/proc') / 'self').read_text()",
            "from pathlib import Path\n⟨path⟩Path('report.txt').write_text('/tmp')",
            "import pandas as pd\npd.read_csv(⟨path⟩'/etc/passwd').to_csv(⟨path⟩'/var/a.csv')",
            "import matplotlib.pyplot as plt\nplt.savefig(⟨path⟩f'chart_{n}.png')",
            "import shutil\nshutil.copy(⟨path⟩'/etc/hosts', ⟨path⟩'hosts')",
            "import os\nos.chdir('/tmp')\nopen('a', 'w'); open(⟨path⟩'../etc/a')",
        ],
    );
}

#[test]
fn paths_inside_and_strings_that_are_no_paths_pass() {
    python(
        "strict",
        &[
            "open('/workspace/data/stock_data.csv'); open('input/a.csv'); open('a.csv', 'rb')",
            "open('/tmp/a', 'w'); open('output/a', 'w'); open('./output/../output/a', 'w')",
            "open('/dev/null', 'w'); open('~/a', 'w'); open(name, 'w'); open(f'{folder}/a', 'w')",
            "open('/' + name); open('/workspace/' + name, 'w'); open(f'output/{n}.txt', 'w')",
            "import os\nos.makedirs('output', exist_ok=True); os.makedirs('.', exist_ok=True)",
            "import os\nos.chdir(folder)\nopen('a', 'w')",
            "'/'.join(parts); a.split('/'); '/etc/a'.replace('/', '_'); print('/etc/passwd')",
            "import re\nre.sub(r'/\\d+/', '/', a); names.remove('/etc')",
            "import pandas as pd\npd.read_csv('https://example.com/../../a'); pd.read_sql('/* a */ select 1', c)",
            "import tarfile, sqlite3\ntarfile.open('a.tar.xz', 'r:xz'); sqlite3.connect(':memory:')",
            "def open(route): pass\nopen('/users')",
            "import zipfile\nzipfile.ZipFile('/tmp/a.zip', 'w').open('a.txt', 'w'); model.save('best')",
            "from pathlib import Path\nPath('/a/b.txt').suffix; (Path('/') / 'tmp' / 'a').touch()",
        ],
    );
}

#[test]
fn javascript_paths_are_held_to_the_same_folders() {
    check(
        &built_in("strict"),
        Language::Javascript,
        &[
            "require('fs').readFileSync(⟨path⟩'/etc/passwd')",
            "import { writeFile } from 'node:fs/promises'; await writeFile(⟨path⟩`${'a'}.txt`, '/tmp')",
            "const fs = require('fs'), path = require('path'); fs.readdirSync(⟨path⟩path.join('/', 'etc'))",
            "const fs = require('fs'); fs.copyFileSync('input/a', '/tmp/a'); app.get('/users')",
        ],
    );
}
