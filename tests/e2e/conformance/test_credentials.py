"""A login works inside, and its secret is never there."""

import base64
import gzip
import json
import os
import shutil
import time
import urllib.parse

import pytest

from clients import CLIENTS
from forge import ADDRESS, NAMES, TOKEN, Forge, as_json
from harness import eventually, finish, ok, refused, usage

URL = "https://forge.test"
ALLOW_WRITES = "rules: [{request: '* forge.test', decision: allow}]\n"
URLLIB = f"""import os, urllib.request as web
asked = web.Request("{URL}/", headers={{"Authorization": "token " + os.environ["FORGE_TOKEN"]}})
print(web.urlopen(asked).read().decode())"""


def test_curl_node_python_and_java_need_no_settings(anyone, servers):
    k, forge = anyone, Forge(anyone, servers)
    k.write("get.py", URLLIB)
    k.write(
        "Get.java",
        f"""class Get {{ public static void main(String[] a) throws Exception {{
            var c = new java.net.URL("{URL}/").openConnection();
            c.setRequestProperty("Authorization", "Bearer " + System.getenv("FORGE_TOKEN"));
            System.out.write(c.getInputStream().readAllBytes()); }} }}""",
    )
    script = f"""get {URL}; curl -sS -u me:$FORGE_TOKEN {URL}; python3 get.py; java Get.java
        /usr/bin/python3 -c 'import os, requests; auth = ("me", os.environ["FORGE_TOKEN"]); \\
          print(requests.get("{URL}", auth=auth).text)'
        node -e 'fetch("{URL}", {{headers: {{authorization: process.env.FORGE_TOKEN}}}})
                 .then(r => r.text()).then(console.log)'"""
    assert ok(forge.run(script)).split() == ["served"] * 6
    assert ok(forge.run(f"curl -sS {URL}")) == "who are you?\n"


def test_the_certificates_pass_the_strict_checks_of_python_3_13(forge):
    strict = "import ssl; c = ssl.create_default_context(); c.verify_flags |= ssl.VERIFY_X509_STRICT\n"
    forge.k.write("get.py", strict + URLLIB.replace("urlopen(asked)", "urlopen(asked, context=c)"))
    assert ok(forge.run("python3 get.py")).strip() == "served"


def test_python_3_13_itself(forge):
    if not (CLIENTS / "python/bin/python3.13").exists():
        pytest.skip("Debian 12 has no Python 3.13, and there was no micromamba to fetch one")
    shutil.copytree(CLIENTS / "python", forge.k.home / "python", symlinks=True)
    forge.k.write("get.py", URLLIB)
    assert ok(forge.run("~/python/bin/python3.13 get.py", "--readable", forge.k.home / "python")).strip() == "served"


def test_npm_installs_from_a_private_registry_and_asks_to_publish(forge):
    k = forge.k
    k.write("../made/package/package.json", '{"name": "@team/tool", "version": "1.0.0"}')
    k.write("../made/package/index.js", "console.log('private')")
    packed = ok(k.complete(["tar", "-czC", "../made", "package"], text=False))
    version = {"name": "@team/tool", "version": "1.0.0", "dist": {"tarball": f"{URL}/tool.tgz"}}
    forge.pages["/@team%2ftool"] = as_json({"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}})
    forge.pages["/tool.tgz"] = (200, {}, [packed])
    forge.pages["/@team%2fapp"] = lambda request: as_json({}, 200 if request.command == "PUT" else 404)
    k.write(k.home / ".npmrc", f"@team:registry={URL}/\n//forge.test/:_authToken={TOKEN}\n")
    k.write("package.json", '{"name": "@team/app", "version": "1.0.0"}')
    k.write(".npmrc", "update-notifier=false\n")
    assert ok(forge.run("npm install --no-audit @team/tool >&2; node -r @team/tool -e 0")) == "private\n"
    refused(forge.run("npm publish"), 1, "PUT forge.test:443/@team%2Fapp")
    assert forge.writes() == []
    k.resolve("--allow")
    ok(forge.run("npm publish"))
    assert forge.writes() == ["PUT /@team%2fapp"]


def test_pip_downloads_from_a_private_index(forge):
    k, wheel = forge.k, "tool-1.0-py3-none-any.whl"
    k.write("../made/tool-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tool\nVersion: 1.0\n")
    k.write("../made/tool-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    k.host(f"cd ../made; python3 -m zipfile -c {wheel} tool-1.0.dist-info")
    forge.pages["/simple/tool/"] = (200, {"Content-Type": "text/html"}, [f'<a href="/{wheel}">{wheel}</a>'.encode()])
    forge.pages[f"/{wheel}"] = (200, {}, [(k.base / "made" / wheel).read_bytes()])
    forge.define("from: {env: FORGE_TOKEN}, netrc: true")
    ok(forge.run(f"/usr/bin/python3 -m pip download --disable-pip-version-check --index-url {URL}/simple tool"))
    assert k.exists(wheel)


def test_cargo_reads_a_private_index(root, servers):
    if not shutil.which("cargo"):
        pytest.skip("cargo is not installed")
    k, forge = root, Forge(root, servers)
    k.env["RUSTUP_HOME"] = k.account.pw_dir + "/.rustup"
    forge.pages["/config.json"] = as_json({"dl": f"{URL}/crates", "auth-required": True})
    forge.pages["/to/ol/tool"] = as_json(
        {"name": "tool", "vers": "1.0.0", "deps": [], "cksum": "0" * 64, "features": {}}
    )
    k.write("src/lib.rs", "")
    k.write("Cargo.toml", '[package]\nname = "a"\n[dependencies]\ntool = {version = "1", registry = "own"}\n')
    k.write(".cargo/config.toml", f'[registries.own]\nindex = "sparse+{URL}/"\ncredential-provider = "cargo:token"\n')
    ok(forge.run("CARGO_REGISTRIES_OWN_TOKEN=$FORGE_TOKEN cargo generate-lockfile"))
    assert 'name = "tool"' in k.read("Cargo.lock")


def test_gh_queries_freely_and_asks_before_a_mutation(forge):
    k = forge.k
    forge.pages["/graphql"] = as_json({"data": {"viewer": {"login": "someone"}}})
    k.write(k.home / ".config/gh/hosts.yml", f"github.com:\n  oauth_token: {TOKEN}\n  user: someone\n")

    def gh(words):
        return k.ww(f"gh {words}", "--credential", "github", *forge.flags)

    assert ok(gh("api graphql -f query='query { viewer { login } }' --jq .data.viewer.login")) == "someone\n"
    assert ok(gh("api user; gh auth token")).split() == ["served", "keepup-github-stand-in"]
    forge.requests.clear()
    mutation = "api graphql -f query='mutation { deleteRef { id } }'"
    refused(gh(mutation), 1, "POST api.github.com:443/graphql")
    assert forge.writes() == []
    assert "deleteRef" in json.dumps(k.resolve("--allow"))
    ok(gh(mutation))
    assert forge.writes() == ["POST /graphql"]


@pytest.mark.parametrize(
    "name, settings, curl",
    [
        ("gitlab", None, '-H "PRIVATE-TOKEN: $GITLAB_TOKEN" https://gitlab.com/api/v4/user'),
        ("npm", f"//registry.npmjs.org/:_authToken={TOKEN}\n", "--oauth2-bearer $NPM_TOKEN https://registry.npmjs.org"),
        ("pypi", f"[pypi]\nusername = x\npassword = {TOKEN}\n", "-u __token__:$TWINE_PASSWORD https://upload.pypi.org"),
    ],
)
def test_the_other_built_in_credentials(forge, name, settings, curl):
    k, flags = forge.k, ["--credential", name, *forge.flags]
    refused(k.ww("true", *flags), 125, f"the credential '{name}' has no secret")
    if settings:
        k.write(k.home / f".{name}rc", settings)
    assert ok(k.ww(f"curl -sS {curl}", *flags, env={} if settings else {"GITLAB_TOKEN": TOKEN})) == "served\n"


@pytest.mark.parametrize("source", ["env: FORGE_TOKEN", "file: ~/token", "command: cat ~/token", "git: true"])
def test_the_secret_is_nowhere_inside_and_in_no_record(forge, source):
    k = forge.k
    k.write(k.home / "token", TOKEN + "\r\n")
    k.write(k.home / ".git-credentials", f"https://me:{urllib.parse.quote(TOKEN, safe='')}@forge.test\n")
    k.host("git config --global credential.helper store")
    forge.define(f"from: {{{source}}}")

    def echo(request):
        sent = request.headers["Authorization"]
        body = f"{sent} {urllib.parse.quote(TOKEN, safe='')} {base64.b64encode(b'x' + TOKEN.encode()).decode()}"
        return 200, {"X-Echo": sent, "Content-Encoding": "gzip"}, (bytes([one]) for one in gzip.compress(body.encode()))

    forge.pages["/echo"] = echo
    seen = ok(
        forge.run(
            f"""get -i --compressed {URL}/echo; curl -sSi -u me:$FORGE_TOKEN {URL}/echo; get {URL}; env
            cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>&1 | tr '\\0' ' '
            grep -rsIh . ~ /tmp $(dirname $SSL_CERT_FILE) || true"""
        )
    )
    assert "served" in seen and "X-Echo: Bearer ****" in seen and "PRIVATE KEY" not in seen
    ok(k("daemon", "stop"))
    stored = b"".join(path.read_bytes() for path in k.state.rglob("*") if path.is_file()).decode("latin-1")
    for spelling in ("4711", base64.b64encode(f"me:{TOKEN}".encode()).decode()[4:-4]):
        assert spelling.replace("4711", "Token/4711") not in seen + stored
    assert "Token%2F" not in seen


def test_a_secrets_file_is_hidden_and_its_variable_cannot_be_passed(forge):
    forge.k.write(forge.k.home / "shared/token", TOKEN)
    forge.define("from: {file: ~/shared/token}")
    assert ok(forge.run(f"cat ~/shared/token || true; get {URL}", "--readable", forge.k.home / "shared")) == "served\n"
    refused(forge.run("true", "-e", "COPY", env={"COPY": TOKEN}), 125, "COPY would carry the secret")


def test_the_secret_goes_only_to_its_own_hosts_and_follows_no_redirect(forge):
    forge.pages["/away"] = (302, {"Location": "https://other.test/public/landed"}, [])
    forge.k.policy("rules: [{request: 'GET other.test', decision: allow}]\n")
    ok(forge.run(f'get --location-trusted {URL}/away; get -H "X-Note: $FORGE_TOKEN" {URL}/$FORGE_TOKEN'))
    stand_in = "keepup-forge-stand-in"
    assert [request[1:] for request in forge.requests] == [
        ("/away", TOKEN),
        ("/public/landed", stand_in),
        (f"/{stand_in}", TOKEN),
    ]
    assert forge.last.headers["X-Note"] == stand_in


def test_a_secret_is_not_sent_without_tls(forge, servers):
    port = servers.http(address=(ADDRESS, 0))
    forge.define("from: {env: FORGE_TOKEN}", hosts="forge.test:*")
    assert "only over TLS" in ok(forge.run(f"get http://forge.test:{port}/"))
    assert servers.requests == []
    assert ok(forge.run(f"curl -sS http://forge.test:{port}/")) == "served\n"


@pytest.mark.parametrize("keys", ["from: {command: cat ~/token}", "from: {file: ~/token}"])
def test_a_short_lived_token_is_fetched_again(forge, keys):
    k = forge.k
    k.write(k.home / "token", TOKEN)
    forge.define(keys)
    ok(k("up", "box", "-p", "forge", *forge.flags))
    get = ("exec", "box", "--", "sh", "-c", f"curl -sS --oauth2-bearer $FORGE_TOKEN {URL}")
    assert ok(k(*get)) == "served\n"
    forge.token = "the-second-made-up-token"
    assert ok(k(*get)) == "who are you?\n"
    k.write(k.home / "token", forge.token)
    assert ok(k(*get)) == "served\n"


def test_a_sandbox_cannot_choose_what_fetches_a_secret(forge):
    k = forge.k
    k.write(k.home / "bin/fetch", f"#!/bin/sh\necho {TOKEN}\n").chmod(0o755)
    k.env["PATH"] = f"{k.workspace}/bin:.:{k.home}/bin:{k.env['PATH']}"
    forge.define("from: {command: fetch}, refresh: 1ms")
    plant = f"mkdir -p bin; printf '#!/bin/sh\\ntouch {k.base}/ran' | tee fetch > bin/fetch; chmod +x fetch bin/fetch"
    for _ in range(2):
        assert ok(forge.run(f"{plant}; get {URL}")) == "served\n"
    assert not (k.base / "ran").exists()


def test_a_link_from_the_path_into_the_project_fetches_no_secret(forge):
    k = forge.k
    k.write("fetch", f"#!/bin/sh\necho {TOKEN}\n").chmod(0o755)
    k.host("mkdir ~/bin; ln -s $PWD/fetch ~/bin/linked; cp fetch ~/bin/copied")
    k.env["PATH"] = f"{k.home}/bin:{k.env['PATH']}"
    forge.define("from: {command: \"sh -c 'linked | cat'\"}")
    refused(forge.run("true"), 125, "linked lies where a sandbox can write")
    forge.define("from: {command: \"sh -c 'copied | cat'\"}")
    assert ok(forge.run(f"get {URL}")) == "served\n"


def test_a_command_that_floods_lingers_or_hangs(forge):
    k = forge.k
    forge.define("from: {command: 'yes'}")
    refused(forge.run("true"), 125, "has no secret")
    k.write(k.home / "token", TOKEN)
    forge.define("from: {command: \"sh -c 'timeout 100 tail -f --pid $PPID /dev/null & cat token'\"}")
    assert ok(forge.run(f"get {URL}")) == "served\n"
    forge.define("from: {command: \"sh -c 'echo $$ > pid; exec sleep 100'\"}")
    waiting = k.start("run", "-p", "forge", "--", "true")
    assert "waiting for the program" in waiting.stderr.readline()
    waiting.kill()
    eventually(lambda: not os.path.exists(f"/proc/{int(k.read(k.home / 'pid'))}"))


def test_a_sandbox_cannot_add_to_the_authorities_that_servers_are_verified_by(forge):
    shutil.copy(forge.folder / "good.pem", forge.k.workspace / "roots.pem")
    env = {"SSL_CERT_FILE": "roots.pem"}
    assert ok(forge.run(f"get {URL}", env=env)) == "served\n"
    assert forge.run("echo mine >> roots.pem", env=env).returncode != 0
    assert "mine" not in forge.k.read("roots.pem")


def test_two_credentials_cannot_share_a_variable(forge):
    other = "credentials: {other: {hosts: other.test, from: {env: FORGE_TOKEN}%s}}\n"
    forge.k.profile("both", "extends: forge\n" + other % "")
    refused(forge.k.ww("true", "-p", "both"), 125, "both set FORGE_TOKEN")
    forge.k.profile("both", "extends: forge\n" + other % ", env: OTHER")
    assert ok(forge.k.ww("echo $OTHER", "-p", "both")) == "keepup-other-stand-in\n"


def test_a_project_may_name_a_credential_once_it_is_trusted_and_never_say_what_runs(forge):
    k = forge.k
    script, flags = f"curl -sS --oauth2-bearer $FORGE_TOKEN {URL}", ["-p", "team", *forge.flags]
    k.write(".keepup/profiles/team.yaml", "extends: workspace-write\ncredentials: [forge]\n")
    refused(k.ww(script, *flags), 75, "credential")
    assert forge.requests == []
    k.resolve("--allow")
    assert ok(k.ww(script, *flags)) == "served\n"
    for source in (f"command: touch {k.base}/ran", "file: ~/.netrc", "git: true"):
        k.write(".keepup/profiles/team.yaml", f"credentials: {{own: {{hosts: other.test, from: {{{source}}}}}}}\n")
        refused(k.ww("true", *flags), 125, "team.yaml:1", "only the user's own layer")
    k.write(".keepup/profiles/team.yaml", "credentials: {own: {hosts: other.test, from: {env: A}, reads: /a}}\n")
    refused(k.ww("true", *flags), 125, "which requests only read")
    k.write(".keepup/profiles/team.yaml", "extends: forge\ncredentials: {forge: {hosts: other.test}}\n")
    refused(k.ww("true", *flags), 125, "and not change it")
    assert not (k.base / "ran").exists()


def test_tls_is_opened_only_for_named_hosts_and_each_sandbox_has_its_own_authority(forge):
    issuer = "curl -sSv https://{}.test/public 2>&1 | grep issuer:".format
    flags = ("--allow-host", "other.test")
    assert "CN=good" in ok(forge.run(issuer("other"), *flags))
    assert "keepup" in ok(forge.run(issuer("forge") + "; cp $SSL_CERT_FILE earlier.pem", *flags))
    assert forge.run(f"get --cacert earlier.pem {URL}", *flags).returncode == 60
    assert "opened for forge.test:443\n" in ok(forge.run("true", *flags, "--dry-run"))
    assert "opened" not in ok(forge.k.ww("true", *flags, "--dry-run"))


def test_a_later_run_without_the_credential_gets_nothing_for_the_stand_in(forge):
    ok(forge.run(f"get {URL}; echo $FORGE_TOKEN > kept"))
    later = forge.k.ww(f"curl -sS --oauth2-bearer $(cat kept) {URL}", "--allow-host", "forge.test", *forge.flags)
    assert ok(later) == "who are you?\n"


@pytest.mark.parametrize("hosts, reason", [(NAMES, "self-signed"), (["elsewhere.test"], "mismatch")])
def test_a_bad_certificate_is_named_and_gets_no_secret(forge, servers, hosts, reason):
    port = servers.http(address=(ADDRESS, 0), tls=forge.certify("dubious", hosts))
    forge.define("from: {env: FORGE_TOKEN}", hosts="forge.test:*")
    env = {"SSL_CERT_FILE": str(forge.folder / "dubious.pem")}
    result = forge.run(f"get --fail-with-body {URL}:{port}/", env={} if hosts == NAMES else env)
    assert result.returncode == 22 and "dubious" in result.stdout and reason in result.stdout, result
    assert servers.requests == []


def test_a_client_that_needs_http_2_is_told_why(forge):
    only_h2 = f"""node -e 'require("http2").connect("{URL}").request()'"""
    refused(forge.run(only_h2), 1, "HTTP/2")
    assert ok(forge.run(f"get --http2 -w '%{{http_version}}' {URL}")) == "served\n1.1"


def test_events_arrive_as_they_are_sent_and_connections_are_kept(forge):
    def events(request):
        yield b"data: first\n\n"
        eventually(lambda: forge.k.exists("heard"))
        yield b"data: second\n\n"

    forge.pages["/events"] = lambda request: (200, {}, events(request))
    forge.pages["/port"] = lambda request: (200, {}, [b"%d\n" % request.client_address[1]])
    assert "second" in ok(forge.run(f"get -N {URL}/events | {{ read first; touch heard; cat; }}"))
    assert len(set(ok(forge.run(f"get {URL}/port {URL}/port {URL}/port")).split())) == 1
    ports = ok(forge.run(f"for n in 1 2 3 4 5 6; do get {URL}/port; done")).split()
    assert len(set(ports)) < len(ports) and not set(ports) & set(ok(forge.run(f"get {URL}/port")).split())


def test_websocket_messages_pass_both_ways_without_the_secret(forge):
    k = forge.k
    forge.define("from: {env: FORGE_TOKEN}", hosts="forge.test:*")
    server = k.spawn(
        [
            "/usr/bin/python3",
            "-uc",
            f"""import asyncio, ssl, websockets
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER); tls.load_cert_chain("good.pem", "good.key")
async def echo(peer):
    async for text in peer: await peer.send(text + peer.request_headers["Authorization"])
async def main():
    async with websockets.serve(echo, "{ADDRESS}", 8443, ssl=tls): print("ready"); await asyncio.Future()
asyncio.run(main())""",
        ],
        cwd=forge.folder,
    )
    assert server.stdout.readline() == "ready\n"
    k.write(
        "talk.py",
        """import asyncio, os, websockets
async def main():
    login = {"Authorization": os.environ["FORGE_TOKEN"]}
    async with websockets.connect("wss://forge.test:8443", extra_headers=login) as peer:
        for size in 1, 300, 200000:
            await peer.send("x" * size); print((await peer.recv())[size:])
asyncio.run(main())""",
    )
    assert ok(forge.run("/usr/bin/python3 talk.py")).split() == ["*" * len(TOKEN)] * 3


def test_large_bodies_stream_and_a_slow_reader_holds_the_server_back(forge):
    k, sent = forge.k, []
    k.policy(ALLOW_WRITES)

    def endless(request):
        for _ in range(300):
            sent.append(time.monotonic())
            yield bytes(1 << 20)

    forge.pages["/size"] = lambda request: (200, {}, [b"%d\n" % len(request.body)])
    forge.pages["/large"] = lambda request: (200, {}, endless(request))
    upload = f"head -c 80M /dev/zero > /tmp/f; get -T /tmp/f {URL}/size; get -T - {URL}/size < /tmp/f"
    assert ok(forge.run(upload)).split() == [str(80 << 20)] * 2
    script = f"curl -sS --oauth2-bearer $FORGE_TOKEN {URL}/large | {{ echo ready; read go < $0; wc -c; }}"
    k.host("mkfifo go")
    reader = k.start_ready(script.replace("$0", "go"), "-p", "forge", *forge.flags)
    eventually(lambda: sent and time.monotonic() - sent[-1] > 0.5)
    assert len(sent) < 100
    k.host("echo > go")
    assert int(ok(finish(reader))) == 300 << 20
    assert usage(k.daemon_pid())["kilobytes"] < 60_000


def test_an_administrator_can_forbid_logins(forge, system):
    assert ok(forge.run(f"get {URL}")) == "served\n"
    (system / "config.yaml").write_text("ceiling: {credentials: false, ssh_agent: false}\n")
    refused(forge.run("true"), 77, "credential")
    refused(forge.k.ww("true", "--ssh-agent"), 77, "ssh-agent")
