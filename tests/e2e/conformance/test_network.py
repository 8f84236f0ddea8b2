"""The network gate, with real clients that have no proxy settings."""

import base64
import io
import os
import socket
import ssl
import subprocess
import sys
import zipfile

import pytest

from harness import eventually, finish, ok, refused
from servers import Tcp6Server, echo, free_port, read_head, shuttle

NAMED = ("--add-host", "files.test:127.0.0.1", "--add-host", "other.test:127.0.0.1")


def allowing(port):
    return (*NAMED, "--allow-host", f"files.test:{port}")


def python(k, program, *flags, **options):
    return k("run", *flags, "--", "python3", "-c", "import socket\n" + program, **options)


@pytest.fixture
def tls(k):
    k.host(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ../key.pem -out cert.pem "
        "-subj /CN=files.test -addext subjectAltName=DNS:files.test,DNS:other.test"
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(k.workspace / "cert.pem", k.base / "key.pem")
    return context


def test_curl_node_and_java_connect(root, servers):
    port = servers.http()
    url = f"http://files.test:{port}/"
    root.write(
        "Get.java",
        "class Get { public static void main(String[] a) throws Exception {"
        f'System.out.write(new java.net.URL("{url}").openStream().readAllBytes()); }} }}',
    )
    script = f"curl -sS {url}; java Get.java; node -e \"fetch('{url}').then(r => r.text()).then(t => console.log(t))\""
    assert ok(root.ww(script, *allowing(port))).split() == ["served"] * 3
    [traffic] = root.records("connection", host="files.test", port=port, address="127.0.0.1", count=3)
    assert traffic["bytes_sent"] > 100 and traffic["bytes_received"] > 100 and traffic["duration_ms"] > 0
    assert len(root.records("decision", kind="network")) == 1


def test_git_over_ssh(root):
    port = free_port()
    root.repository()
    root.host("mkdir -p /run/sshd; for key in key ../host-key; do ssh-keygen -q -t ed25519 -N '' -f $key; done")
    root.spawn(
        [
            "/usr/sbin/sshd",
            "-D",
            "-f",
            "/dev/null",
            "-h",
            root.base / "host-key",
            "-o",
            "StrictModes=no",
            "-o",
            f"ListenAddress=127.0.0.1:{port}",
            "-o",
            f"AuthorizedKeysFile={root.workspace}/key.pub",
            "-o",
            "UsePAM=yes",
            "-o",
            "PidFile=none",
        ]
    )
    eventually(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
    clone = (
        f"GIT_SSH_COMMAND='ssh -i {root.workspace}/key -o StrictHostKeyChecking=no' "
        f"git clone -q ssh://root@files.test:{port}{root.workspace} /tmp/copy; cat /tmp/copy/tracked"
    )
    assert ok(root.ww(clone, *allowing(port))) == "one\n"
    refused(root.ww(clone, *NAMED), 128, f"files.test:{port}")


def test_a_held_pip_install_needs_no_retry(k, servers):
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("tiny.py", "")
        archive.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        archive.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("tiny-1.dist-info/RECORD", "")
    port = servers.http(
        lambda request: (
            200,
            {"Content-Type": "text/html"},
            [wheel.getvalue() if request.path.endswith(".whl") else b'<a href="/tiny-1-py3-none-any.whl">tiny</a>'],
        )
    )
    install = k.start(
        "run",
        "--wait",
        "30s",
        *NAMED,
        "--",
        sys.executable,
        "-m",
        "pip",
        "install",
        "--retries",
        "0",
        "--target",
        "lib",
        "--trusted-host",
        "files.test",
        "-i",
        f"http://files.test:{port}/",
        "tiny",
    )
    eventually(k.pending)
    assert not servers.requests
    assert k.resolve("--allow")["id"] == f"keepup:network:files.test:{port}"
    ok(finish(install))
    assert k.exists("lib/tiny.py")


def test_https_is_not_intercepted_and_cannot_name_another_server(k, servers, tls):
    port = servers.http(tls=tls)
    assert ok(k.ww(f"curl -sS --cacert cert.pem https://files.test:{port}", *allowing(port))) == "served\n"
    fronted = f"curl -sS --cacert cert.pem --connect-to ::files.test: https://other.test:{port}"
    refused(k.ww(fronted, *allowing(port)), 35, f"other.test:{port}")
    assert len(servers.requests) == 1
    assert k.resolve("--allow")["target"] == f"other.test:{port}"
    assert ok(k.ww(fronted, *allowing(port))) == "served\n"


@pytest.mark.parametrize("profile", ["workspace-write", "ci", "locked-down"])
def test_a_host_that_is_not_allowed_fails_is_logged_and_explained(anyone, servers, profile):
    port = servers.http()
    result = anyone.ww(f"curl -sf files.test:{port} || exit 9", "-p", profile, *NAMED)
    refused(result, 9, f"--allow-host files.test:{port}")
    assert anyone.records("decision", target=f"files.test:{port}", decision="deny") and not servers.requests
    ok(anyone.ww(f"curl -s files.test:{port}", "-p", profile, *allowing(port)))


def test_none_outranks_rules(k, servers):
    port = servers.http()
    k.policy(f"rules: [{{host: 'files.test:{port}', decision: allow}}]\n")
    ok(k.ww(f"curl -s files.test:{port}", *NAMED))
    assert k.ww(f"curl -s files.test:{port}", *NAMED, "--network", "none").returncode == 7


def test_spellings_addresses_and_denied_domains(k, servers):
    subprocess.run(["ip", "address", "replace", "192.0.2.7/32", "dev", "lo"], check=True)
    port = servers.http(address=("192.0.2.7", 0))
    k.profile(
        "net",
        f"""extends: ci
network:
  allowed_domains: ["Bücher.test:{port}", "*.wild.test:*", "192.0.2.7:{port}"]
  denied_domains: ["bad.wild.test:*"]
  hosts: {{bücher.test: 192.0.2.7, a.wild.test: 192.0.2.7, bad.wild.test: 192.0.2.7, wild.test: 192.0.2.7}}
""",
    )
    hosts = ["xn--bcher-kva.test", "A.Wild.TEST.", "192.0.2.7", "bad.wild.test", "wild.test"]
    script = "".join(f"curl -sf {host}:{port} || echo refused;" for host in hosts)
    assert ok(k.ww(script, "-p", "net")).split() == ["served"] * 3 + ["refused"] * 2


def test_the_daemon_connects_over_ipv6(k, servers):
    port = servers.tcp(lambda connection: connection.sendall(b"six"), ("::1", 0), Tcp6Server)
    program = f"print(socket.create_connection(('six.test', {port})).recv(9))"
    assert ok(python(k, program, "--add-host", "six.test:::1", "--allow-host", f"six.test:{port}")) == "b'six'\n"


def test_no_look_up_leaves_before_the_decision(k):
    with socket.socket(type=socket.SOCK_DGRAM) as resolver:
        resolver.bind(("127.0.0.9", 53))
        resolver.settimeout(0.3)
        with open("/etc/resolv.conf.test", "w") as settings:
            settings.write("nameserver 127.0.0.9\noptions timeout:1 attempts:1\n")
        os.replace("/etc/resolv.conf.test", "/etc/resolv.conf")
        k.ww("getent hosts leak.test; curl -s leak.test")
        with pytest.raises(TimeoutError):
            resolver.recv(512)
        result = k.ww("curl -s leak.test", "--allow-host", "leak.test")
        assert b"leak" in resolver.recv(512) and "cannot resolve leak.test" in result.stderr


def test_a_server_that_speaks_first_and_half_close(k, servers):
    def count(connection):
        connection.sendall(b"hello ")
        connection.sendall(b"%d" % len(connection.makefile("rb").read()))

    port = servers.tcp(count)
    program = (
        f"s = socket.create_connection(('files.test', {port})); first = s.recv(9); s.sendall(b'x' * 5_000_000)\n"
        "s.shutdown(socket.SHUT_WR); print(first + s.makefile('rb').read())"
    )
    assert ok(python(k, program, *allowing(port))) == "b'hello 5000000'\n"


def test_what_is_sent_just_before_the_exit_arrives(k, servers):
    received = []
    port = servers.tcp(lambda connection: received.append(connection.makefile("rb").read()))
    ok(k("run", *allowing(port), "--", "bash", "-c", f"echo last words > /dev/tcp/files.test/{port}"))
    assert eventually(lambda: received) == [b"last words\n"]


def test_revoking_a_grant_closes_its_connections(k, servers):
    port = servers.tcp(echo)
    program = (
        f"import socket; s = socket.create_connection(('files.test', {port})); s.send(b'x'); s.recv(1)\n"
        "print('open', flush=True); s.recv(1)"
    )
    process = k.start("run", "--wait", "30s", *NAMED, "--", "python3", "-c", program)
    request = k.resolve("--allow", "--scope", "project")
    assert process.stdout.readline() == "open\n"
    ok(k("approvals", "revoke", request["short_id"]))
    refused(finish(process), 1, "ConnectionResetError")


def test_host_ports(anyone, servers):
    port = servers.http()
    assert anyone.ro(f"curl -s localhost:{port}").returncode == 7
    assert ok(anyone.ro(f"curl -s localhost:{port}", "--host-port", port)) == "served\n"


def test_publish_serves_on_loopback_only(k):
    port = free_port()
    serve = (
        f"import socket; s = socket.create_server(('127.0.0.1', {port})); print('ready', flush=True); "
        "s.accept()[0].sendall(b'inside')"
    )
    process = k.start_ready(f'python3 -c "{serve}"', "--publish", port)
    assert k.host(f"ss -Hltn sport = :{port} | awk '{{print $4}}' | sort") == f"127.0.0.1:{port}\n[::1]:{port}\n"
    refused(k.ww("touch ran", "--publish", port), 125, "--publish", "in use")
    assert socket.create_connection(("127.0.0.1", port)).makefile().read() == "inside"
    ok(finish(process))
    assert not k.exists("ran")
    ok(k.ww("true", "--publish", port))


def test_ports_work_on_both_loopback_addresses(k, servers):
    port, served = free_port(), servers.http()
    k.write("page", "inside\n")
    script = f"python3 -um http.server -b ::1 {port} | (read line; echo ready; cat)"
    k.start_ready(script, "--publish", port)
    assert k.host(f"curl -sS 127.0.0.1:{port}/page [::1]:{port}/page") == "inside\ninside\n"
    assert ok(k.ww(f"curl -sS [::1]:{served}", "--host-port", served)) == "served\n"


@pytest.mark.parametrize("tunnels", [True, False])
def test_the_callers_proxy_is_used(k, servers, tunnels):
    port = servers.http()
    heads = []

    def proxy(client):
        heads.append(head := read_head(client))
        if head.startswith(b"CONNECT") and not tunnels:
            return client.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        with socket.create_connection(("127.0.0.1", port)) as server:
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n") if tunnels else server.sendall(head)
            shuttle(client, server)

    address = f"http://user:p%40ss@127.0.0.1:{servers.tcp(proxy)}"
    env = {"http_proxy": address, "https_proxy": address}
    assert ok(k.ww(f"curl -sS files.test:{port}; ! env | grep -i proxy", *allowing(port), env=env)) == "served\n"
    assert f"files.test:{port}".encode() in heads[-1].split()[1] and base64.b64encode(b"user:p@ss") in heads[-1]
    assert k.records("connection", address="proxy 127.0.0.1") and "p%40ss" not in str(k.records())
    heads.clear()
    ok(
        k.ww(
            f"curl -sS files.test:{port}; ! curl -sf other.test", *allowing(port), env={**env, "no_proxy": "files.test"}
        )
    )
    assert not heads


def test_the_egress_limit(k, servers):
    sizes = []

    def sink(connection):
        sizes.append(0)
        while data := connection.recv(65536):
            sizes[-1] += len(data)

    port = servers.tcp(sink)
    k.profile("capped", "extends: ci\nlimits: {egress: 100K}\n")
    send = "s = socket.create_connection(('files.test', %d)); s.sendall(bytes(%d)); s.shutdown(1); s.recv(1)"
    ok(python(k, send % (port, 102_400), "-p", "capped", *allowing(port)))
    refused(python(k, send % (port, 5_000_000), "-p", "capped", *allowing(port)), 1, "limits.egress")
    assert sizes[0] == 102_400 >= sizes[1]


def test_a_flood_of_names_meets_its_caps(k):
    result = python(k, "for n in range(1500): socket.socket().connect_ex((f'n{n}.test', 80))", "--network", "none")
    assert len(k.records("decision", decision="deny")) == 1000 and "and 980 more" in result.stderr
    assert k.records("repeats")[0]["unlisted_denials"] == 500


def test_a_flood_of_connections_meets_its_cap_and_starves_nobody(k, servers):
    port = servers.tcp(lambda connection: connection.recv(1))
    k.write(
        "flood.py",
        f"""import socket, sys
held = [socket.socket() for _ in range(2100)]
address = socket.gethostbyname("files.test")
for one in held:
    one.connect_ex((address, {port}))
print("ready", flush=True)
sys.stdin.read()
""",
    )
    flood = k.start_ready("python3 flood.py", *allowing(port))
    eventually(lambda: k.records("decision", decided_by="limit"), 120)
    web = servers.http()
    assert ok(k.ww(f"curl -s files.test:{web}", *allowing(web))) == "served\n"
    refused(finish(flood), 0, "2048 connections")
