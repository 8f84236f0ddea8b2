"""Spares and named sandboxes."""

import signal

import pytest

from harness import PIPE, docker, eventually, finish, ok, processes_with, refused
from servers import free_port


def warm(k, *flags, script="true"):
    """Runs once and gives the id of the spare that follows."""
    k.spares(2)
    ok(k.ww(script, *flags))
    used = {record["sandbox"]["container_id"] for record in k.records("start")}
    return eventually(lambda: set(k.containers()) - used).pop()


def used_spare(k):
    return k.records("start")[-1]["spare"]


def test_a_spare_is_used_once_and_carries_nothing(anyone):
    spare = warm(anyone, "-e", "FIRST=1", script="touch /tmp/a ~/b /dev/shm/c; sleep 4714 &")
    assert ok(anyone.ww("ls /dev/shm ~ | grep -c '^[bc]$' || test -e /tmp/a || pgrep sleep || echo $FIRST")) == "0\n\n"
    assert used_spare(anyone) and anyone.records("start")[-1]["sandbox"]["container_id"] == spare
    eventually(lambda: spare not in anyone.containers())


def test_a_spare_does_not_carry_a_grant(k):
    k.spares(2)
    k.ww("touch a", "-p", "read-only")
    k.resolve("--allow", "--scope", "run")
    assert [k.ww("touch a", "-p", "read-only").returncode for _ in range(2)] == [0, 1] and used_spare(k)


@pytest.mark.parametrize("change, check", [
    ("echo 'hide: [file]' >> ~/.config/keepup/profiles/mine.yaml", "test ! -s file"),
    ("echo 'sandbox: read-only' >> ~/.config/keepup/profiles/mine.yaml", "! touch made"),
    ("echo secret > .env.new", "test ! -s .env.new"),
    ("rm .env; echo secret > .env", "test ! -s .env"),
    ("ln .env x; rm .env; mv x .env", "test ! -s .env"),
    ("echo x > .envrc", "! rm .envrc"),
    ("cd ..; rm -r work; mkdir work; touch work/fresh", "test -e fresh"),
    ("echo 'rules: [{command: id, decision: deny}]' > ~/.config/keepup/policy.yaml", "! echo id | sh"),
])
def test_a_spare_never_serves_an_outdated_fence(k, change, check):
    k.write("file")
    k.write(".env")
    k.profile("mine", "extends: workspace-write\n")
    warm(k, "-p", "mine")
    k.host(change)
    ok(k.ww(check, "-p", "mine"))


def test_a_retagged_image_is_noticed(k, busybox):
    docker("tag", busybox, "moving")
    warm(k, "--image", "moving")
    docker("build", "-t", "moving", "-", input=f"FROM {busybox}\nENV EDITION=2\n".encode())
    assert ok(k.ww("echo $EDITION", "--image", "moving")) == "2\n" and not used_spare(k)


@pytest.mark.parametrize("mishap", ["kill", "pause"])
def test_a_dead_spare_is_replaced_unseen(k, mishap):
    spare = warm(k)
    eventually(lambda: docker("ps", "-q", "--filter", f"id={spare}"))
    docker(mishap, spare)
    result = k.ww("echo ran")
    assert (ok(result), result.stderr) == ("ran\n", "")


def test_spares_are_bounded_off_in_ci_and_gone_on_stop(k):
    (k.config / "config.yaml").unlink()
    for _ in range(2):
        ok(k.ww("true", env={"CI": "true"}))
    assert not used_spare(k) and k.json("sandbox", "status")["spares"] == 0
    for size in range(100, 106):
        ok(k.ww("true", "-p", k.profile(f"p{size}", f"limits: {{memory: {size}M}}\n")))
    eventually(lambda: k.json("sandbox", "status")["spares"] == len(k.containers()) == 4)
    ok(k("daemon", "stop"))
    assert not k.containers()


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
    assert not processes_with(f"http.server -b 127.0.0.1 {port}") and not anyone.containers()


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
    assert all(record["sandbox"]["container_id"] for record in k.records("decision", decision="allow"))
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
    k.profile("brief", "limits: {idle: 1s}\n")
    ok(k("up", "dev", "-p", "brief"))
    ok(shell(k, "sleep 2"))
    eventually(lambda: not k.containers())
    ok(k("up", "dev"))
    docker("kill", *k.containers())
    refused(shell(k, "true"), 125, "has ended")
    ok(k("up", "dev"))
    running = k.start("exec", "dev", "--", "sh", "-c", "echo ready; sleep 60")
    assert running.stdout.readline() == "ready\n"
    ok(k("down", "dev"))
    refused(finish(running), 125, "taken down")


def test_a_secret_that_appears_after_up_is_not_silent(k):
    ok(k("up", "dev"))
    k.write(".env")
    refused(shell(k, "true"), 0, ".env appeared")
