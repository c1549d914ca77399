"""A package index on loopback for pip, uv, Poetry, npm, pnpm, Yarn, Go and Cargo, which counts downloads."""

import base64
import gzip
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return gzip.compress(data.getvalue())


class PackageIndex(ThreadingHTTPServer):
    """Serves version 1.0.0 of `left` and `right`. With `login`, only to those who give it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.downloads, self.login = Counter(), None
        self.pages = {"/cargo/config.json": json.dumps({"dl": f"{self.url}/crates"})}
        self.packages = {}
        for name in ("left", "right"):
            for add in (self._wheel, self._npm, self._go, self._crate):
                add(name)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def _wheel(self, name):
        info, path = f"{name}-1.0.0.dist-info", f"/files/{name}-1.0.0-py3-none-any.whl"
        files = {
            f"{name}.py": "",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0.0\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/RECORD": "",
        }
        self.packages[path] = name, (wheel := zipped(files))
        self.pages[f"{path}.metadata"] = files[f"{info}/METADATA"]
        link = f"{path}#sha256={hashlib.sha256(wheel).hexdigest()}"
        self.pages[f"/simple/{name}/"] = f'<a href="{link}" data-core-metadata="true">{path[7:]}</a>'

    def _npm(self, name):
        about, path = {"name": name, "version": "1.0.0"}, f"/npm/{name}/-/{name}-1.0.0.tgz"
        packed = tarred({"package/package.json": json.dumps(about), "package/index.js": ""})
        self.packages[path] = name, packed
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(packed).digest()).decode()
        dist = {
            "tarball": self.url + path,
            "integrity": integrity,
            "shasum": hashlib.sha1(packed).hexdigest(),
        }
        versions = {"versions": {"1.0.0": {**about, "dist": dist}}, "time": {"1.0.0": "2020-01-01T00:00:00Z"}}
        self.pages[f"/npm/{name}"] = json.dumps({"name": name, "dist-tags": {"latest": "1.0.0"}, **versions})

    def _go(self, name):
        module = f"example.test/{name}"
        files = {"go.mod": f"module {module}\n", "a.go": f"package {name}\n"}
        stem = f"/go/{module}/@v/v1.0.0"
        self.packages[f"{stem}.zip"] = name, zipped({f"{module}@v1.0.0/{k}": v for k, v in files.items()})
        self.pages |= {f"{stem}.mod": files["go.mod"], f"{stem}.info": '{"Version": "v1.0.0"}'}

    def _crate(self, name):
        manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\n'
        crate = tarred({f"{name}-1.0.0/Cargo.toml": manifest, f"{name}-1.0.0/src/lib.rs": ""})
        self.packages[f"/crates/{name}/1.0.0/download"] = name, crate
        about = {"name": name, "vers": "1.0.0", "deps": [], "features": {}, "yanked": False}
        checksum = hashlib.sha256(crate).hexdigest()
        self.pages[f"/cargo/{name[:2]}/{name[2:4]}/{name}"] = json.dumps({**about, "cksum": checksum})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index, status, body = self.server, 200, b""
        login = index.login and "Basic " + base64.b64encode(index.login.encode()).decode()
        if login and self.headers["Authorization"] != login:
            status = 401
        elif self.path in index.packages:
            name, body = index.packages[self.path]
            index.downloads[name] += 1
        elif self.path in index.pages:
            body = index.pages[self.path].encode()
        else:
            status = 404
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if "/simple/" in self.path else "application/json")
        self.send_header("Content-Length", str(len(body)))
        if self.path in index.packages and status == 200:
            self.send_header("Cache-Control", "max-age=365000000, immutable, public")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
