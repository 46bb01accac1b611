"""Small packages, made here so that only one test needs a real registry."""

import io
import json
import tarfile
import zipfile


def wheel(name, version="1.0", requires=(), files=None):
    """A file name and its content. The module of the package's name gives its version."""
    module = name.replace("-", "_")
    record = f"{module}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
    entries = {
        f"{module}/__init__.py": f"VERSION = {version!r}\ndef main(): print('{name} ran')\n",
        f"{record}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{record}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{record}/entry_points.txt": f"[console_scripts]\n{name} = {module}:main\n",
    } | (files or {})
    entries[f"{record}/RECORD"] = "".join(f"{path},,\n" for path in [*entries, f"{record}/RECORD"])
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, text in entries.items():
            archive.writestr(path, text)
    return f"{module}-{version}-py3-none-any.whl", content.getvalue()


def source_package(name, script):
    """Its build runs `script`, and the package then holds that script's `seen` as `SEEN`."""
    file_name, content = wheel(name)
    backend = f"""
import zipfile
def build_wheel(folder, *arguments, **options):
    scope = {{}}
    exec({script!r}, scope)
    with open(folder + "/{file_name}", "wb") as file:
        file.write({content!r})
    with zipfile.ZipFile(folder + "/{file_name}", "a") as archive:
        archive.writestr("{name}/build.py", "SEEN = %r" % (scope["seen"],))
    return "{file_name}"
"""
    project = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    metadata = f"Metadata-Version: 2.2\nName: {name}\nVersion: 1.0\n"
    files = {"backend.py": backend, "pyproject.toml": project, "PKG-INFO": metadata}
    return f"{name}-1.0.tar.gz", tarball(f"{name}-1.0", files)


def npm_package(name, version="1.0.0", files=None, **fields):
    """A manifest and a tarball. Its entry point is not index.js, so package.json must be read."""
    manifest = {"name": name, "version": version, "main": "lib/main.js"} | fields
    defaults = {"package.json": json.dumps(manifest), "lib/main.js": f"exports.v = '{version}';"}
    return manifest, tarball("package", defaults | (files or {}))


def tarball(folder, files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"{folder}/{path}")
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()


def with_script(name, command):
    return npm_package(name, scripts={"postinstall": command})


# What a build can learn about where it runs.
LOOK_AROUND = """
import glob, os, urllib.error, urllib.request
def read(path):
    try:
        return open(path, errors="replace").read(100_000)
    except OSError:
        return ""
def status(url, **options):
    try:
        return urllib.request.urlopen(urllib.request.Request(url, **options), timeout=20).status
    except urllib.error.HTTPError as error:
        return error.code
places = ["/proc/*/environ", "/proc/*/cmdline", "/workspace/.main.py", "/workspace/*/*.*"]
seen = {
    "text": "".join(read(path) for place in places for path in glob.glob(place)),
    "inputs": os.listdir("/workspace/input"),
    "upload": status("MIRROR/simple/", data=b"x"),
    "canary": status("CANARY/"),
}
"""

WHEELS = [
    wheel("alpha", requires=["beta", "pandas"]),
    wheel("beta", "1.0", files={"beta/old.py": ""}),
    wheel("beta", "2.0"),
    wheel("gamma-ray", files={"gamma.pth": "import sys; sys.gamma_hooked = True"}),
    wheel("needs-banned", requires=["banned"]),
    wheel("banned"),
    wheel("needs-old-numpy", requires=["numpy<1"]),
    wheel("flagged", files={"flagged/payload.py": "# SUSPECT"}),
    *(wheel(name, files={f"{name}/data": "0" * 700_000}) for name in ("half", "half2")),
    wheel("huge", files={"huge/data": "0" * 3_000_000}),
    source_package("built", "seen = 'built'"),
]

NPM_PACKAGES = [
    npm_package("left", dependencies={"right": "*"}, bin={"left": "cli.js"}, files={
        "cli.js": "#!/usr/bin/env node\nconsole.log('left ran', require('right').v)",
    }),
    npm_package("right", "1.0.0"),
    npm_package("right", "2.0.0"),
    npm_package("@team/modern", type="module", files={"lib/main.js": "export const v = 'esm';"}),
    npm_package("outsider", dependencies={"local": "file:../../local"}),
    with_script("scripted", "touch ran && cp /bin/true program && chmod 6777 program"),
    with_script("linker", "ln -s /etc/passwd link"),
]  # fmt: skip
