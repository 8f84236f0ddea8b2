"""What it costs to open TLS and swap in a secret, beside a direct connection and mitmproxy."""

import http.server
import os
import socket
import ssl
import subprocess
import threading
import time
from collections.abc import Callable, Iterator

from rig import KEEPUP, Measure, Rig, interleave, median, report, resident_mb

TOKEN = "made-up-token-for-the-benchmark"
URL = "https://bench.test:8443"
MITMPROXY_PORT = 8444
BLOCK = os.urandom(1 << 20)
CURL = 'curl -fsS --oauth2-bearer "$TOKEN" -o /dev/null -w "%{time_total}\\n"'


class Forge(http.server.BaseHTTPRequestHandler):
    """Serves a gibibyte, takes an upload, and runs git's own receive-pack. It wants the token."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    repository = ""

    def pieces(self) -> Iterator[bytes]:
        if self.headers["Transfer-Encoding"] == "chunked":
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size)
                self.rfile.readline()
            self.rfile.readline()
        for left in range(int(self.headers.get("Content-Length", 0)), 0, -len(BLOCK)):
            yield self.rfile.read(min(left, len(BLOCK)))

    def answer(self, pieces: list[bytes], kind: str = "application/octet-stream") -> None:
        self.send_response(200 if self.headers["Authorization"] == f"Bearer {TOKEN}" else 403)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(sum(map(len, pieces))))
        if self.path.startswith("/last"):
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.writelines(pieces)

    def receive_pack(self, *flags: str) -> bytes:
        command = ["git", "receive-pack", "--stateless-rpc", *flags, self.repository]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as git:
            assert git.stdin is not None
            git.stdin.writelines(self.pieces())
            return git.communicate()[0]

    def do_GET(self) -> None:
        if "/info/refs" in self.path:
            refs = [b"001f# service=git-receive-pack\n0000", self.receive_pack("--advertise-refs")]
            self.answer(refs, "application/x-git-receive-pack-advertisement")
        else:
            self.answer([BLOCK] * 1024 if self.path == "/large" else [b"ok\n"])

    def do_PUT(self) -> None:
        self.answer([b"%d\n" % sum(map(len, self.pieces()))])

    def do_POST(self) -> None:
        self.answer([self.receive_pack()], "application/x-git-receive-pack-result")

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the output clean."""


def start_forge(rig: Rig) -> http.server.ThreadingHTTPServer:
    rig.output(
        *"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ../key.pem".split(),
        *"-out ../cert.pem -subj /CN=bench.test -addext subjectAltName=DNS:bench.test".split(),
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(rig.home.parent / "cert.pem", rig.home.parent / "key.pem")
    # This /etc is ci/with-engine's overlay.
    assert "KEEPUP_ENGINE_FOLDER" in os.environ
    with open("/etc/hosts", "a") as hosts:
        hosts.write("\n127.0.0.1 bench.test\n")
    Forge.repository = str(rig.home.parent / "far.git")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 8443), Forge)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def start_mitmproxy(rig: Rig) -> "subprocess.Popen[str]":
    """It does the same work: it verifies the server, sets the header, and streams."""
    settings = [f"ssl_verify_upstream_trusted_ca={rig.env['SSL_CERT_FILE']}", "stream_large_bodies=64k", "http2=false"]
    addon = rig.home / "swap.py"
    addon.write_text(f"def requestheaders(flow):\n    flow.request.headers['Authorization'] = 'Bearer {TOKEN}'\n")
    settings += [f"scripts={addon}", "listen_host=127.0.0.1"]
    proxy = rig.start("mitmdump", "-q", "-p", str(MITMPROXY_PORT), *(f"--set={setting}" for setting in settings))
    for _ in range(300):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", MITMPROXY_PORT)) == 0:
                return proxy
        time.sleep(0.1)
    raise RuntimeError("mitmproxy did not start")


def contenders(rig: Rig, measure: Callable[[tuple[str, ...]], float]) -> dict[str, Measure]:
    """`measure` gets the words that run a script by each way."""
    own, theirs = rig.env["SSL_CERT_FILE"], rig.home / ".mitmproxy/mitmproxy-ca-cert.pem"
    proxied = ("TOKEN=stand-in", f"https_proxy=http://127.0.0.1:{MITMPROXY_PORT}")
    ways = {
        "direct": ("env", f"GIT_SSL_CAINFO={own}"),
        "keepup": (KEEPUP, "exec", "box", "--"),
        "mitmproxy": ("env", *proxied, f"SSL_CERT_FILE={theirs}", f"GIT_SSL_CAINFO={theirs}"),
    }

    def by(words: tuple[str, ...]) -> Measure:
        return lambda: measure((*words, "bash", "-ec"))

    return {name: by(words) for name, words in ways.items()}


def by_curl(rig: Rig, words: str) -> dict[str, Measure]:
    def measure(shell: tuple[str, ...]) -> float:
        return median([float(line) for line in rig.output(*shell, f"{CURL} {words}").split()])

    return contenders(rig, measure)


def by_push(rig: Rig) -> dict[str, Measure]:
    def measure(shell: tuple[str, ...]) -> float:
        rig.output("sh", "-c", 'rm -rf "$0"; git init -q --bare "$0"; sync', Forge.repository)
        start = time.perf_counter()
        rig.output(*shell, f'git -c "http.extraHeader=Authorization: Bearer $TOKEN" push -q {URL}/far.git HEAD:bench')
        return time.perf_counter() - start

    rig.output(
        "bash",
        "-ec",
        """git config core.compression 0; git config core.bigFileThreshold 1m
        for n in {1..128}; do head -c 8M /dev/urandom > part$n; done; git add part*
        git -c user.name=Bench -c user.email=bench@example.invalid commit -qm large; rm part*""",
    )
    return contenders(rig, measure)


def logins(rig: Rig) -> None:
    server = start_forge(rig)
    rig.env.update(TOKEN=TOKEN, SSL_CERT_FILE=str(rig.home.parent / "cert.pem"))
    proxy = start_mitmproxy(rig)
    (rig.profiles / "forge.yaml").write_text(
        "extends: workspace-write\nhistory: false\nnetwork: {hosts: {bench.test: 127.0.0.1}}\n"
        "credentials: {forge: {hosts: 'bench.test:8443', from: {env: TOKEN}}}\n"
        "policy: {defaults: {request: allow, push: allow}}\n"
    )
    try:
        pushes = by_push(rig)
        rig.output("truncate", "-s", "1G", "upload")
        rig.output(KEEPUP, "up", "box", "-p", "forge")
        for title, words, most in (
            ("a new connection", f"--no-sessionid -H 'Connection: close' '{URL}/?[1-200]'", 3),
            (
                "a new connection, when the server keeps none",
                f"--no-sessionid -H 'Connection: close' '{URL}/last?[1-200]'",
                3,
            ),
            ("a request on an open one", f"'{URL}/?[1-1000]'", 0.5),
            ("a request for a path that has not been logged", f"'{URL}/'$RANDOM'/[1-500]'", None),
        ):
            times = interleave(title, by_curl(rig, words), 5)
            report("added by keepup, ms", (times["keepup"] - times["direct"]) * 1e3, most)
            report("keepup / mitmproxy", times["keepup"] / times["mitmproxy"], 1)
        for title, measures, bound in (
            ("downloading 1 GiB", by_curl(rig, f"{URL}/large"), 2.5),
            ("uploading 1 GiB", by_curl(rig, f"-T upload {URL}/"), None),
            ("pushing 1 GiB", pushes, 2.5),
        ):
            times = interleave(title, measures, 3)
            report("keepup / direct", times["keepup"] / times["direct"], bound)
            report("keepup / mitmproxy", times["keepup"] / times["mitmproxy"], 1)
        report("the daemon at its peak, MB resident", resident_mb(rig.daemon_pid(), "VmHWM"), 60)
        report("mitmproxy at its peak, MB resident", resident_mb(str(proxy.pid), "VmHWM"))
    finally:
        proxy.kill()
        proxy.wait()
        server.shutdown()
