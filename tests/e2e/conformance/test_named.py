"""Named sandboxes."""

import os
import signal

import pytest

from harness import PIPE, REMOTE, eventually, finish, ok, processes_with, refused
from servers import free_port


def shell(k, script, *flags, **options):
    return k("exec", "dev", *flags, "--", "sh", "-ec", script, **options)


def test_files_and_servers_last_until_down(anyone):
    port = free_port()
    ok(anyone("up", "dev"))
    ok(shell(anyone, f"echo kept > /tmp/file; cd /tmp; python3 -m http.server -b 127.0.0.1 {port} &"))
    eventually(lambda: shell(anyone, f"curl -s localhost:{port}/file").stdout == "kept\n")
    assert ok(shell(anyone, f"curl -s localhost:{port}/file")) == "kept\n"
    assert [sandbox["name"] for sandbox in anyone.json("sandbox", "status")["sandboxes"]] == ["dev"]
    ok(anyone("down", "dev"))
    assert not processes_with(f"http.server -b 127.0.0.1 {port}") and not anyone.guests()


def test_each_exec_has_its_own_streams_signals_and_timeout(k):
    ok(k("up", "dev"))
    first, second = (k.start("exec", "dev", "--", "sh", "-c", "echo ready; exec cat", stdin=PIPE) for _ in range(2))
    assert first.stdout.readline() == second.stdout.readline() == "ready\n"
    refused(shell(k, "sleep 4715 & sleep 4715", "--timeout", "200ms"), 124)
    eventually(lambda: not processes_with("^sleep 4715"))
    first.send_signal(signal.SIGTERM)
    assert first.wait(20) == 143
    assert second.communicate("mine", timeout=20)[0] == "mine"
    sub = k.folder("sub")
    assert ok(shell(k, "echo $A $B $PWD", "-e", "A", "-e", "B=2", env={"A": "1"}, cwd=sub)) == f"1 2 {sub}\n"
    assert ok(shell(k, "echo $A $PWD", cwd="/")) == f"{k.workspace}\n"


def test_each_exec_passes_the_gate(k):
    ok(k("up", "dev"))
    k.policy("rules: [{command: touch, decision: ask}]\n")
    refused(shell(k, "touch a"), 75)
    k.resolve("--allow")
    assert [shell(k, "touch a").returncode for _ in range(2)] == [0, 75]
    k.resolve("--allow", "--scope", "run")
    refused(k.ww("touch a"), 75)
    assert [shell(k, "touch a").returncode for _ in range(2)] == [0, 0]
    assert all(record["sandbox"]["container_id"] for record in k.records("decision", kind="command", decision="allow"))
    ok(k("down", "dev"))
    assert k.json("approvals", "grants") == []


def test_bad_names(k):
    refused(shell(k, "true"), 125, "no sandbox named 'dev'")
    refused(k("up", "a/b"), 125, "not a sandbox name")
    refused(k("up", "dev", "--writable", "missing"), 125)
    ok(k("up", "dev"))
    refused(k("up", "dev"), 125, "already up")
    refused(k("down", "deb"), 125, "'dev'")
    refused(shell(k, "true", "--writable", "."), 125, "--writable")
    ok(shell(k, "true"))


def test_a_sandbox_ends_when_idle_killed_or_taken_down(k):
    k.profile("brief", "limits: {idle: 3s}\n")
    ok(k("up", "dev", "-p", "brief"))
    ok(shell(k, "sleep 4"))
    eventually(lambda: not k.guests())
    ok(k("up", "dev"))
    os.kill(*k.guests(), signal.SIGKILL)
    eventually(lambda: not k.guests())
    # From another machine, the news may come only after the command has been sent.
    refused(shell(k, "true"), 125, "ended" if REMOTE else "has ended")
    eventually(lambda: not REMOTE or "no sandbox named" in shell(k, "true").stderr)
    ok(k("up", "dev"))
    running = k.start("exec", "dev", "--", "sh", "-c", "echo ready; sleep 60")
    assert running.stdout.readline() == "ready\n"
    ok(k("down", "dev"))
    refused(finish(running), 125, "taken down")


def test_a_secret_that_appears_after_up_is_not_silent(k):
    ok(k("up", "dev"))
    k.write(".env")
    refused(shell(k, "true"), 0, ".env appeared")


def test_a_timeout_ends_all_that_its_command_started_and_no_more(anyone):
    ok(anyone("up", "dev"))
    ok(shell(anyone, "sleep 4716 &"))
    stubborn = "(trap '' TERM; sleep 4717 & (setsid sleep 4717 &)); sleep 60"
    refused(shell(anyone, stubborn, "--timeout", "300ms"), 124)
    assert not processes_with("^sleep 4717") and processes_with("^sleep 4716")


def leave_waiting(k, script):
    """Leaves a process that runs the script once this function's result has been called."""
    ok(shell(k, f"(set +e; until [ -e go ]; do sleep 0.02; done; rm go; {script}; touch done) > /dev/null 2>&1 &"))

    def release():
        k.write("go")
        eventually(lambda: k.exists("done"))
        os.unlink(k.workspace / "done")

    return release


@pytest.mark.parametrize("then", [("exec", "dev", "--", "true"), ("down", "dev")])
def test_a_write_between_commands_is_reported(anyone, then):
    ok(anyone("up", "dev"))
    leave_waiting(anyone, "echo planted > .envrc")()
    refused(anyone(*then), 0, ".envrc was created between commands")
    assert len(anyone.records("protected")) == 1


@pytest.mark.parametrize("policy", ["rules: [{host: 'files.test:*', decision: deny}]", "rules: {"])
def test_what_is_left_running_meets_the_policy_of_today(anyone, servers, policy):
    fetch = f"curl -s files.test:{servers.http()}"
    anyone.policy("rules: [{host: 'files.test:*', decision: allow}]")
    ok(anyone("up", "dev", "--add-host", "files.test:127.0.0.1"))
    leave_waiting(anyone, fetch)()
    release = leave_waiting(anyone, fetch)
    anyone.policy(policy)
    release()
    assert len(servers.requests) == 1
    assert [record["decision"] for record in anyone.records("decision", kind="network")] == ["allow", "deny"]


def test_each_project_has_its_own_names(anyone):
    second, third = (anyone.folder(anyone.base / name) for name in ("second", "third"))
    ok(anyone("up", "dev"))
    result = shell(anyone, "pwd", cwd=second)
    assert ok(result) == f"{anyone.workspace}\n" and f"another project: {anyone.workspace}" in result.stderr
    ok(anyone("up", "dev", cwd=second))
    for folder in (anyone.workspace, second):
        result = shell(anyone, "pwd", cwd=folder)
        assert (result.stdout, result.stderr) == (f"{folder}\n", "")
    refused(shell(anyone, "pwd", cwd=third), 125, str(anyone.workspace), str(second))
    ok(anyone("down", "dev", cwd=second))
    assert [sandbox["workspace"] for sandbox in anyone.json("sandbox", "status")["sandboxes"]] == [
        str(anyone.workspace)
    ]
