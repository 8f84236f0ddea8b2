"""Services that are commands from the sandbox's own toolchain, and real projects whose tests use them."""

import io
import json
import os
import tarfile
import zipfile

import pytest

from harness import eventually, finish, ok, processes_with, refused
from images import POSTGRES_BIN

CACHE = {"command": 'redis-server --save ""', "ports": [6379]}
DATABASE = {
    "command": f"{POSTGRES_BIN}/initdb --no-sync -U postgres data && exec {POSTGRES_BIN}/postgres -D data -k /tmp -F",
    "ports": [5432],
    "ready": f"{POSTGRES_BIN}/pg_isready -h localhost",
}


def profile(k, services, base="locked-down", **keys):
    k.profile("p", json.dumps({"extends": base, "services": services, **keys}))


def test_each_run_has_its_own_by_name_and_on_localhost(anyone):
    k = anyone
    profile(k, {"cache": {**CACHE, "ports": ["6380:6379"]}})
    first = k.start_ready("redis-cli -h cache set a first >/dev/null; echo ready; read _; redis-cli get a", "-p", "p")
    assert ok(k.ww("redis-cli -p 6380 setnx a second; redis-cli -h localhost get a", "-p", "p")) == "1\nsecond\n"
    first.stdin.write("\n")
    assert ok(finish(first)) == "first\n"
    assert "Ready to accept connections" in ok(k("logs", "cache"))
    refused(k("logs", "cach"), 125, "did you mean 'cache'")
    records = k.records("service", service="cache")
    assert len({record["sandbox"]["container_id"] for record in records} - k.used_ids()) == 2
    assert records[0]["sandbox"]["limits"]["pids"] == 256
    eventually(lambda: not processes_with("^redis-server"))


def test_it_has_no_workspace_variables_or_privileges(k):
    k.write("file")
    look = f"ls {k.workspace}/file; echo ${{TOKEN-none}} $OWN; grep CapEff /proc/self/status; printf '\\033[2J\\n'"
    profile(k, {"cache": {**CACHE, "command": f"{look}; exec redis-server", "env": {"OWN": "own"}}}, "workspace-write")
    ok(k("up", "dev", "-p", "p", "-e", "TOKEN=made-up"))
    assert ok(k("exec", "dev", "--", "sh", "-c", "ls file; pgrep redis-server || redis-cli ping")) == "file\nPONG\n"
    log = ok(k("logs", "dev", "cache"))
    assert "No such file" in log and "none own\n" in log and "0000000000000000" in log and "\x1b" not in log
    ok(k("down", "dev"))
    assert not processes_with("^redis-server")


def test_its_connections_meet_the_gate(k, servers):
    port = servers.http(lambda request: (200, {}, [b"reached\n"]))
    fetch = f"curl -sS -m 9 http://yes.test:{port}/; curl -sS -m 9 http://no.test:{port}/; exec redis-server"
    network = {"allowed_domains": [f"yes.test:{port}"], "hosts": {"yes.test": "127.0.0.1", "no.test": "127.0.0.1"}}
    profile(k, {"cache": {**CACHE, "command": fetch}}, "ci", network=network)
    refused(k.ww("true", "-p", "p"), 0, f"denied network no.test:{port}")
    assert "reached" in ok(k("logs", "cache")) and len(servers.requests) == 1
    refused(k.ww("true", "-p", "p", "--network", "none"), 0, f"denied network yes.test:{port}")
    assert len(servers.requests) == 1


@pytest.mark.parametrize(
    "service, cause",
    [
        ({"command": "seq 50; echo last words; exit 3"}, "exited with status 3"),
        ({"command": "echo last words; true"}, "has to stay in the foreground"),
        ({"command": "echo last words; sleep 60", "timeout": "300ms"}, "did not listen on port 6379 within 300ms"),
        ({"command": "echo last words; redis-server >/dev/null", "ready": "echo no; false", "timeout": "1s"}, "(no)"),
    ],
)
def test_one_that_is_never_ready_fails_the_run(k, service, cause):
    profile(k, {"cache": {"ports": [6379], **service}, "later": {"command": "echo ran", "depends_on": ["cache"]}})
    result = k.ww("echo started", "-p", "p")
    refused(result, 125, "the service 'cache'", cause, "cache | last words")
    assert result.stdout == "" and ok(k("logs", "later")) == ""
    assert cause in k.records("service", service="cache")[-1]["reason"]


def test_postgresql_is_not_ready_while_it_turns_connections_away(k):
    # A standby that takes no queries does so for as long as it runs.
    standby = DATABASE["command"].replace("&& exec", "&& touch data/standby.signal && exec") + " -c hot_standby=off"
    profile(k, {"db": {"command": standby, "ports": [5432]}})
    run = k.start("run", "-p", "p", "--", "echo", "started")
    eventually(lambda: k("logs", "db").stdout.count("FATAL") > 1)
    run.terminate()
    assert finish(run).stdout == ""
    profile(k, {"db": {"command": DATABASE["command"], "ports": [5432]}})
    assert ok(k.ww(f"{POSTGRES_BIN}/psql -At -h db -U postgres -c 'select 1'", "-p", "p")) == "1\n"


def test_one_that_dies_later_ends_the_run(k):
    profile(k, {"cache": CACHE})
    refused(k.ww("redis-cli shutdown; sleep 60", "-p", "p"), 125, "the service 'cache' exited", "ready to exit")


def test_rules_about_commands_hold_for_it(k):
    profile(k, {"cache": CACHE})
    k.policy("rules: [{command: redis-server, decision: deny}]")
    refused(k.ww("true", "-p", "p"), 77, "redis-server")
    profile(k, {"cache": {"command": "echo redis-server | xargs env", "ports": [6379]}})
    refused(k.ww("true", "-p", "p"), 125, "denied command redis-server")
    k.policy("")
    ok(k.ww("redis-cli ping", "-p", "p"))


@pytest.mark.parametrize("victim", ["client", "daemon"])
def test_it_goes_after_a_kill(k, victim):
    profile(k, {"cache": CACHE})
    run = k.start_ready("echo ready; sleep 60", "-p", "p")
    assert processes_with("^redis-server")
    run.kill() if victim == "client" else k.kill_daemon()
    eventually(lambda: not processes_with("^redis-server"))


def serve_package(k, servers, name, content, **keys):
    """Writes a profile whose set-up alone can fetch the package. Gives its URL."""
    port = servers.http(lambda request: (200, {}, [content]))
    keys["setup"]["allowed_domains"] = [f"registry.test:{port}"]
    profile(k, {"db": DATABASE, "cache": CACHE}, network={"hosts": {"registry.test": "127.0.0.1"}}, **keys)
    return f"http://registry.test:{port}/{name}"


def test_a_node_project_from_a_fresh_clone(k, servers):
    client = """exports.ask = line => new Promise(done => {
      const socket = require('net').connect(6379, 'cache').on('data', data => { done(`${data}`); socket.end() })
      socket.write(`${line}\\r\\n`) })"""
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
        for name, text in (("package.json", '{"name": "ask", "version": "1.0.0"}'), ("index.js", client)):
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text.encode()))
    setup = {"run": ["npm ci --no-audit --no-update-notifier"], "inputs": ["package-lock.json"]}
    url = serve_package(k, servers, "ask.tgz", archive.getvalue(), setup=setup, private_directories=["node_modules"])
    needs = {"dependencies": {"ask": "1.0.0"}}
    k.write("package.json", json.dumps({"scripts": {"test": "node test.js"}, **needs}))
    packages = {"": needs, "node_modules/ask": {"version": "1.0.0", "resolved": url}}
    k.write("package-lock.json", json.dumps({"lockfileVersion": 3, "packages": packages}))
    k.write(
        "test.js",
        f"""const query = "{POSTGRES_BIN}/psql -At -h db -U postgres -c 'select 6 * 7'"
        const rows = require('child_process').execSync(query)
        require('ask').ask(`incrby n ${{+rows}}`).then(console.log)""",
    )
    assert ":42" in ok(k("run", "-p", "p", "--", "npm", "test", "--no-update-notifier"))
    assert len(servers.requests) == 1 and os.listdir(k.workspace / "node_modules") == []


def test_a_python_project_from_a_fresh_clone(k, servers):
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        archive.writestr("answer.py", "VALUE = 42\n")
        archive.writestr("answer-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: answer\nVersion: 1\n")
        archive.writestr("answer-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("answer-1.dist-info/RECORD", "")
    steps = [
        "/usr/bin/python3 -m venv --without-pip --system-site-packages .venv",
        ".venv/bin/python -m pip install --disable-pip-version-check --no-index -r requirements.txt",
    ]
    keys = {"setup": {"run": steps, "inputs": ["requirements.txt"]}, "private_directories": [".venv"]}
    k.write("requirements.txt", serve_package(k, servers, "answer-1-py3-none-any.whl", wheel.getvalue(), **keys))
    k.write(
        "test_store.py",
        """import unittest, answer, psycopg2, redis
class Store(unittest.TestCase):
    def test_both(self):
        cursor = psycopg2.connect(host="db", user="postgres").cursor()
        cursor.execute("create table t (n int); insert into t values (%s) returning n", [answer.VALUE])
        self.assertEqual(redis.Redis("localhost").incrby("n", cursor.fetchone()[0]), 42)
""",
    )
    refused(k("run", "-p", "p", "--", ".venv/bin/python", "-m", "unittest"), 0, "Ran 1 test")
