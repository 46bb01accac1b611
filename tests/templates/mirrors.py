"""Tiny Python, npm and Debian packages, and a mirror on loopback that serves them."""

import base64
import hashlib
import io
import json
import subprocess
import tarfile
import tempfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def tar_of(members, mode="w"):
    """A member is a name and either its content or the attributes of a link or device."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in members:
            info = tarfile.TarInfo(name)
            if isinstance(content, dict):
                for attribute, value in content.items():
                    setattr(info, attribute, value)
                archive.addfile(info)
            else:
                info.size = len(as_bytes(content))
                archive.addfile(info, io.BytesIO(as_bytes(content)))
    return buffer.getvalue()


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_bytes(content))
        path.chmod(0o755)


class Mirror:
    """`files` holds every package's file, and so is also a folder to build offline from."""

    def __init__(self, folder):
        self.folder, self.files = folder, folder / "files"
        self.files.mkdir(parents=True)
        self.requests = requests = []

        class Handler(SimpleHTTPRequestHandler):
            def log_request(self, *_):
                requests.append(self.path)

            def log_error(self, *_):
                pass

            def send_head(self):
                # A package may change within the second that this header resolves.
                del self.headers["If-Modified-Since"]
                return super().send_head()

        handler = partial(Handler, directory=folder)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.host}"

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def python(self, *packages):
        return {"packages": packages, "mirror": f"http://user:hunter2@{self.host}/simple"}

    def npm(self, *packages):
        return {"packages": packages, "mirror": f"{self.url}/npm/"}

    def debian(self, *packages):
        return {"packages": packages, "mirror": self.url, "suite": "./", "trusted": True}

    def add_wheel(self, name, version, code="", requires=()):
        """Its module has `version`, and its command of the same name prints that."""
        info = f"{name}-{version}.dist-info"
        metadata = [f"Name: {name}", f"Version: {version}"]
        metadata += [f"Requires-Dist: {other}" for other in requires]
        files = {
            f"{name}.py": f"version = {version!r}\ndef main(): print(version)\n{code}",
            f"{info}/METADATA": "\n".join(["Metadata-Version: 2.1", *metadata, ""]),
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        }
        files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
        with zipfile.ZipFile(self.files / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            for path, text in files.items():
                wheel.writestr(path, text)
        wheels = self.files.glob(f"{name}-*.whl")
        page = "".join(f'<a href="/files/{wheel.name}">{wheel.name}</a>' for wheel in wheels)
        write_files(self.folder, {f"simple/{name}/index.html": page})

    def add_npm(self, name, version, code="", **fields):
        package = {"name": name, "version": version, "main": "index.js", **fields}
        files = {"package/package.json": json.dumps(package), "package/index.js": code}
        tarball = tar_of(files.items(), "w:gz")
        file_name = f"{name.replace('/', '-')}-{version}.tgz"
        (self.files / file_name).write_bytes(tarball)
        digest = base64.b64encode(hashlib.sha512(tarball).digest()).decode()
        dist = {"tarball": f"{self.url}/files/{file_name}", "integrity": f"sha512-{digest}"}
        page = self.folder / "npm" / name
        versions = json.loads(page.read_text())["versions"] if page.exists() else {}
        versions[version] = package | {"dist": dist}
        listing = {"name": name, "versions": versions, "dist-tags": {"latest": version}}
        write_files(self.folder, {f"npm/{name}": json.dumps(listing)})

    def add_deb(self, name, version, files, depends=None):
        control = f"Package: {name}\nVersion: {version}\nArchitecture: all\n"
        control += f"Depends: {depends}\n" if depends else ""
        control += "Maintainer: Nobody <nobody@example.com>\nDescription: For a test\n"
        package = self.files / f"{name}_{version}_all.deb"
        with tempfile.TemporaryDirectory() as folder:
            write_files(Path(folder), {"DEBIAN/control": control, **files})
            Path(folder, "DEBIAN").chmod(0o755)
            command = ["dpkg-deb", "-Zgzip", "--root-owner-group", "--build", folder, package]
            subprocess.run(command, check=True, capture_output=True)
        content = package.read_bytes()
        control += f"Filename: files/{package.name}\nSize: {len(content)}\n"
        control += f"SHA256: {hashlib.sha256(content).hexdigest()}\n\n"
        package.with_suffix(".stanza").write_text(control)
        stanzas = "".join(stanza.read_text() for stanza in self.files.glob("*.stanza"))
        (self.folder / "Packages").write_text(stanzas)
