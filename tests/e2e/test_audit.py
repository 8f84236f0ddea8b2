"""The log."""

import contextlib
import csv
import json
import sqlite3

import pytest

from harness import finish, ok, refused


def edit_log(k, statements):
    ok(k("daemon", "stop"))
    with contextlib.closing(sqlite3.connect(k.state / "keepup.db")) as database:
        database.executescript(statements)


def test_a_decision_carries_its_sandbox(anyone):
    process = anyone.start_ready("echo ready; cat")
    [container] = anyone.used_containers()
    ok(finish(process))
    [decision] = anyone.records("decision")
    assert {"seq", "time", "run", "hash", "target", "rule", "reason"} <= decision.keys()
    assert (decision["kind"], decision["decision"], decision["decided_by"]) == ("command", "allow", "default")
    sandbox = decision["sandbox"]
    assert [sandbox[key] for key in ("backend", "profile", "mode", "network", "container_id", "image")] == [
        "docker",
        "workspace-write",
        "workspace-write",
        "gated",
        container,
        "host",
    ]
    assert sandbox["image_id"].startswith("sha256:") and sandbox["mounts"] and sandbox["limits"]["pids"] == 4096


def test_filters(k):
    assert k.json("audit", "show") == []
    ok(k.ro("true"))
    k.ro("touch x")
    first, second = k.records("run")
    assert {record["run"] for record in k.json("audit", "show", "--run", first["run"][:8])} == {first["run"]}
    assert {record["run"] for record in k.json("audit", "show", "--since", second["time"])} == {second["run"]}
    assert k.json("audit", "show", "--until", "1h") == []
    for flags in (["--kind", "file_write"], ["--decision", "deny"]):
        assert [record["target"] for record in k.json("audit", "show", *flags)] == [f"{k.workspace}/x"]
    refused(k("audit", "show", "--kind", "netwrk"), 125, "'network'")
    refused(k("audit", "show", "--since", "yesterday"), 125, "--since")


@pytest.mark.parametrize(
    "statements, phrase",
    [
        ("UPDATE log SET body = replace(body, 'allow', 'deny') WHERE seq = 2", "record 2 was edited"),
        ("UPDATE log SET time = time + 1 WHERE seq = 3", "record 3 was edited"),
        ("DELETE FROM log WHERE seq = 1", "record 1 is missing"),
        ("UPDATE log SET seq = -seq WHERE seq IN (2, 3); UPDATE log SET seq = 5 + seq WHERE seq < 0", "record 2"),
    ],
)
def test_verify_finds_tampering(k, statements, phrase):
    ok(k.ro("true"))
    assert "Not checked" in ok(k("audit", "verify"))
    edit_log(k, statements)
    result = k("audit", "verify")
    assert result.returncode == 1 and phrase in result.stdout


def test_verify_finds_a_cut_tail_given_the_head(k):
    ok(k.ro("true"))
    head = k.json("audit", "verify")["head"]
    ok(k.ro("true"))
    ok(k("audit", "verify", "--head", head))
    edit_log(k, "DELETE FROM log WHERE seq > 3")
    ok(k("audit", "verify"))
    assert k("audit", "verify", "--head", head).returncode == 1


def test_exports_keep_targets_as_text(k):
    k("run", "--", "=SUM(1)", "<b>|[x](y)", "\x1b[2J")
    k("run", "--", "@cmd")
    rows = list(csv.DictReader(ok(k("audit", "export", "--format", "csv")).splitlines()))
    assert len(rows) == len(k.records()) and "'@cmd" in [row["target"] for row in rows]
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row.values())
    table = ok(k("audit", "export", "--format", "markdown"))
    assert "<b>" not in table and "[x](y)" not in table
    assert len({line.replace("\\|", "").count("|") for line in table.splitlines()}) == 1
    assert "\x1b" not in ok(k("audit", "show"))
    assert json.loads(ok(k("audit", "export", "--kind", "command")).splitlines()[0])["args"][1] == "\x1b[2J"


def test_what_cannot_be_logged_does_not_happen(k):
    k.policy("rules: [{path: '**', decision: allow}]\n")
    ok(k.ro("touch first"))
    edit_log(
        k,
        "CREATE TRIGGER full BEFORE INSERT ON log WHEN NEW.body LIKE '%/second%' "
        "BEGIN SELECT RAISE(ABORT, 'no room'); END",
    )
    refused(k.ro("touch second"), 1, "could not be logged")
    refused(k.ww("touch ./second"), 125, "no room")
    assert not k.exists("second")


@pytest.mark.parametrize("loss", ["rm -r .", "rm keepup.db", "cp keepup.db copy; mv copy keepup.db"])
def test_nothing_is_allowed_once_the_log_is_gone(anyone, servers, loss):
    target = f"files.test:{servers.http()}"
    flags = ("-p", "ci", "--add-host", "files.test:127.0.0.1", "--allow-host", target)
    process = anyone.start_ready(f"curl -s {target} > /dev/null; echo ready; read go; curl -sf {target}", *flags)
    anyone.await_spare()
    anyone.host(loss.replace("-r .", '-r "$PWD"'), cwd=anyone.state)
    result = finish(process)
    assert result.returncode != 0 and f"denied network {target}" in result.stderr
    assert "deleted or replaced" in result.stderr and len(servers.requests) == 1


def test_a_newer_database_is_left_alone(k):
    ok(k.ro("true"))
    edit_log(k, "PRAGMA user_version = 99")
    refused(k.ro("true"), 125, "newer")


def test_a_pruned_log_still_verifies(k):
    ok(k.ro("true"))
    old_head = k.json("audit", "verify")["head"]
    ok(k("up", "dev"))
    ok(k.ro("echo second"))
    assert k.json("audit", "prune", "--before", "1h")["removed"] == 0
    removed = k.json("audit", "prune", "--before", "0s")["removed"]
    assert [record["action"] for record in k.records("run")] == ["up", "run"] and k.records()[0]["seq"] == removed + 1
    assert k.json("audit", "verify", "--head", old_head)["pruned"] == removed
    ok(k("down", "dev"))
    ok(k("audit", "prune", "--before", "0s"))
    assert [record["event"] for record in k.records()] == ["prune"]
    assert "pruned past it" in k("audit", "verify", "--head", old_head).stdout
    ok(k.ro("true"))
    ok(k("audit", "verify"))
    k.host(
        f"python3 -c \"import sqlite3; db = sqlite3.connect('{k.state}/keepup.db'); db.execute("
        "'delete from log where seq = (select min(seq) from log)'); db.commit()\""
    )
    assert k("audit", "verify").returncode == 1
    refused(k("audit", "prune", "--before", "0s"), 125, "not whole")
