"""A TLS server that wants a token: git by its own http-backend, Git LFS, and whatever pages a test adds."""

import base64
import http.server
import json
import ssl

from servers import TcpServer, read_body

TOKEN = "made-up-Token/4711+0815"
NAMES = ("forge.test", "other.test", "github.com", "api.github.com", "gitlab.com", "registry.npmjs.org")
NAMES += ("upload.pypi.org",)
# An address of the engine's namespace, so that port 443 is free.
ADDRESS = "127.0.0.18"


def as_json(value, status=200, kind="application/json"):
    return status, {"Content-Type": kind}, [json.dumps(value).encode()]


def token_in(header):
    scheme, _, rest = (header or "").rpartition(" ")
    return base64.b64decode(rest).decode().partition(":")[2] if scheme == "Basic" else rest


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.body = read_body(self)
        self.token = token_in(self.headers["Authorization"] or self.headers["PRIVATE-TOKEN"])
        self.server.forge.requests.append((self.command, self.path, self.token))
        self.server.forge.last = self
        status, headers, pieces = self.server.forge.reply(self)
        is_whole = isinstance(pieces, list)
        framing = {"Content-Length": sum(map(len, pieces))} if is_whole else {"Transfer-Encoding": "chunked"}
        self.send_response(status)
        for name, value in {**headers, **framing}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in [] if self.command == "HEAD" else pieces:
            self.wfile.write(piece if is_whole else b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"" if is_whole else b"0\r\n\r\n")

    do_POST = do_PUT = do_DELETE = do_HEAD = do_PATCH = do_GET

    def log_message(self, *ignored):
        """Keeps the test's output clean."""


class Forge:
    """Also gives the project the profile `forge`, with the credential `forge`."""

    def __init__(self, k, servers):
        self.k, self.token = k, TOKEN
        self.requests, self.pages, self.objects = [], {}, {}
        self.folder = k.folder(k.base / "forge")
        self.tls = self.certify("good", NAMES)
        self.server = TcpServer((ADDRESS, 443), Handler)
        self.server.forge = self
        self.server.socket = self.tls.wrap_socket(self.server.socket, server_side=True, do_handshake_on_connect=False)
        self.server.handle_error = lambda *ignored: None
        servers.run(self.server)
        k.env.update(SSL_CERT_FILE=str(self.folder / "good.pem"), FORGE_TOKEN=TOKEN)
        self.flags = [f"--add-host={name}:{ADDRESS}" for name in NAMES]
        self.define("from: {env: FORGE_TOKEN}")

    def certify(self, name, hosts):
        self.k.host(
            f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key -out {name}.pem "
            f"-subj /CN={name} -addext subjectAltName={','.join('DNS:' + host for host in hosts)}",
            cwd=self.folder,
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.folder / f"{name}.pem", self.folder / f"{name}.key")
        return context

    def define(self, keys, hosts="forge.test:443"):
        credential = f"{{hosts: ['{hosts}'], env: FORGE_TOKEN, {keys}}}"
        return self.k.profile("forge", f"extends: workspace-write\ncredentials:\n  forge: {credential}\n")

    def run(self, script, *flags, **options):
        """`get URL` is curl with the stand-in, and `code URL` gives only the status."""
        tools = """get() { curl -sS --path-as-is -H "Authorization: Bearer $FORGE_TOKEN" "$@"; }
                   code() { get -o /dev/null -w '%{http_code}\\n' "$@"; }\n"""
        return self.k.ww(tools + script, "-p", "forge", *self.flags, *flags, **options)

    def repository(self):
        """Makes the workspace a clone of a repository here, with one commit on main."""
        self.k.repository()
        self.k.host(
            f"git clone -q --bare . {self.folder}/app.git; git remote add origin https://forge.test/app.git;"
            "git update-ref refs/remotes/origin/main HEAD"
        )

    def branches(self):
        return self.k.host("git branch --format '%(refname:short)'", cwd=self.folder / "app.git").split()

    def writes(self):
        return [f"{method} {path}" for method, path, _ in self.requests if method not in ("GET", "HEAD")]

    def reply(self, request):
        path = request.path.partition("?")[0]
        if request.token != self.token and not path.startswith("/public"):
            return 401, {"WWW-Authenticate": 'Basic realm="forge"'}, [b"who are you?\n"]
        if page := self.pages.get(path):
            return page(request) if callable(page) else page
        if "/info/lfs/" in path:
            return self.lfs(request)
        return self.git(request) if path.startswith("/app.git") else (200, {}, [b"served\n"])

    def git(self, request):
        path, _, query = request.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "someone",
            "REQUEST_METHOD": request.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        output = self.k.complete(["git", "http-backend"], request.body, env=variables, text=False).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(headers.pop("Status", "200").split()[0]), headers, [body]

    def lfs(self, request):
        base, _, name = request.path.rpartition("/")
        if "/locks" in request.path:
            return as_json({}, 404)
        if request.command == "PUT":
            self.objects[name] = request.body
        if name != "batch":
            return 200, {}, [self.objects[name]]
        asked = json.loads(request.body)
        # Like Gitea and GitLab, it tells the client to go on with the header that it came with.
        header = {"Authorization": request.headers["Authorization"]}
        for one in asked["objects"]:
            one["actions"] = {asked["operation"]: {"href": f"https://forge.test{base}/{one['oid']}", "header": header}}
        return as_json({"objects": asked["objects"]}, kind="application/vnd.git-lfs+json")
