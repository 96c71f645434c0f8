"""A package mirror for tests/egress.rs. It writes its files where it runs, and prints its port as two bytes."""

import hashlib
import http.server
import io
import json
import pathlib
import ssl
import subprocess
import sys
import tarfile
import zipfile


def certify(name, *options):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
    command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *options]
    subprocess.run(command, check=True, capture_output=True)


def put(path, content):
    path = pathlib.Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def tar(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


class Files(http.server.SimpleHTTPRequestHandler):
    """With an argument, it wants that as each request's authorization, and repeats it at /echo."""

    def log_message(self, *_):
        pass

    def do_GET(self):
        sent = self.headers["Authorization"]
        if sys.argv[1:] not in ([], [sent]):
            self.send_error(401)
        elif self.path == "/echo":
            self.send_error(400, explain=sent)
        else:
            super().do_GET()

    def do_PUT(self):
        self.send_error(409 if sys.argv[1:] == [self.headers["Authorization"]] else 401)


certify("ca", "-addext", "keyUsage=keyCertSign")
leaf = ["-addext", "subjectAltName=DNS:worker.internal", "-addext", "basicConstraints=CA:FALSE"]
certify("mirror", "-CA", "ca.pem", "-CAkey", "ca.key", *leaf)
put("ca-and-key.pem", pathlib.Path("ca.key").read_text() + pathlib.Path("ca.pem").read_text())
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("mirror.pem", "mirror.key")
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Files)
server.socket = tls.wrap_socket(server.socket, server_side=True)
base = f"https://worker.internal:{server.server_port}"

package = {"name": "tiny", "version": "1.0.0"}
put("npm/tiny.tgz", tar({"package/package.json": json.dumps(package)}))
version = {**package, "dist": {"tarball": f"{base}/npm/tiny.tgz"}}
put("npm/tiny", json.dumps({"name": "tiny", "versions": {"1.0.0": version}}))

put("simple/tiny/index.html", '<!DOCTYPE html><a href="tiny-1.0-py3-none-any.whl">tiny</a>')
with zipfile.ZipFile("simple/tiny/tiny-1.0-py3-none-any.whl", "w") as wheel:
    wheel.writestr("tiny.py", "")
    wheel.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
    wheel.writestr(
        "tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    wheel.writestr("tiny-1.0.dist-info/RECORD", "")

manifest = '[package]\nname = "tiny"\nversion = "1.0.0"'
crate = tar({"tiny-1.0.0/Cargo.toml": manifest, "tiny-1.0.0/src/lib.rs": ""})
put("crates/tiny/1.0.0/download", crate)
put("index/config.json", json.dumps({"dl": f"{base}/crates"}))
entry = {
    "name": "tiny",
    "vers": "1.0.0",
    "deps": [],
    "features": {},
    "cksum": hashlib.sha256(crate).hexdigest(),
}
put("index/ti/ny/tiny", json.dumps(entry))

sys.stdout.buffer.write(server.server_port.to_bytes(2, "big"))
sys.stdout.flush()
server.serve_forever()
