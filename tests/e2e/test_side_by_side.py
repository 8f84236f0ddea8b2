"""Several copies of one project at work together, and what a program inside learns of a refusal."""

import json
import urllib.request

from harness import eventually, ok, refused
from servers import free_port


def test_a_refused_program_is_told_why(anyone):
    script = 'curl -sw "%{http_code}\\n" a.test; touch made; cat "$KEEPUP_DENIALS"; ! echo >> "$KEEPUP_DENIALS"'
    why, hint, status, *lines = anyone("run", "-p", "read-only", "--", "sh", "-c", script).stdout.splitlines()
    assert status == "403" and why.startswith("keepup denied network a.test:80: no rule")
    network, write = map(json.loads, lines)
    assert set(network) == {"kind", "target", "reason", "hint"} and hint == "hint: " + network["hint"]
    assert (write["kind"], write["target"]) == ("fileWrite", f"{anyone.workspace}/made")
    anyone.host(write["hint"].split("`")[1])
    assert ok(anyone.ww('touch made; cat "$KEEPUP_DENIALS"', "-p", "read-only")) == ""


def test_a_refusal_says_how_to_take_it_back(k):
    ok(k.ww("curl -s a.test"))
    k.resolve("--deny", "--scope", "project")
    k.host(ok(k.ww("curl -s a.test")).split("`")[1])
    assert "approvals resolve" in ok(k.ww("curl -s a.test"))


def test_worktrees_share_grants_and_caches(k, servers):
    k.repository()
    k.host("git worktree add -q ../second; git clone -q . ../clone")
    second, clone = k.base / "second", k.base / "clone"
    fetch = (f"curl -sf files.test:{servers.http()}", "--add-host", "files.test:127.0.0.1")
    assert k.ww(*fetch, cwd=second).returncode != 0
    k.resolve("--allow", "--scope", "project")
    ok(k.ww("touch ~/.cache/mark"))
    assert ok(k.ww(*fetch)) == ok(k.ww(*fetch, cwd=second)) == "served\n"
    ok(k.ww("test -e ~/.cache/mark", cwd=second))
    assert k.ww(*fetch, cwd=clone).returncode != 0

    # A folder that only claims to be a worktree gets neither.
    k.host("mkdir ../forged; cp ../second/.git ../forged/")
    assert k.ww(*fetch, cwd=k.base / "forged").returncode != 0
    assert k.ww("test -e ~/.cache/mark", cwd=k.base / "forged").returncode != 0


def test_two_copies_of_one_app(k, servers):
    ports = {name: free_port() for name in ("first", "second")}
    for name, port in ports.items():
        k.write(f"{name}/name", name)
        k.start("run", "--publish", f"{port}:3000", "--", "python3", "-m", "http.server", "3000", "-d", name)

    def served(port):
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/name", timeout=5).read().decode()
        except OSError:
            return None

    assert [eventually(lambda: served(port)) for port in ports.values()] == list(ports)
    port = servers.http()
    assert ok(k.ww(f"curl -s localhost:5432; ! curl -s localhost:{port}", "--host-port", f"{port}:5432")) == "served\n"
    refused(k.ww("true", "--host-port", "1:5432", "--host-port", "2:5432"), 125, "two host ports")
