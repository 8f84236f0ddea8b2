"""What each back end must say of itself, and its limits."""

import json
import os
import signal

import pytest

from harness import BACKEND, ENGINE, eventually, finish, ok, processes_with, refused
from terminal import Terminal

HOGS = {
    "memory": ("64M", "512M", "exec python3 -c 'b\"x\" * (200 << 20)'"),
    "pids": ("16", "100", "for n in $(seq 40); do sleep 5 & done"),
}


def test_sandbox_status(k):
    process = k.start_ready("echo ready; cat", "-p", "read-only")
    status = k.json("sandbox", "status", "-p", "ci")
    assert [status[key] for key in ("backend", "profile", "mode", "approval", "network")] == [
        BACKEND,
        "ci",
        "workspace-write",
        "never",
        "gated",
    ]
    assert status["engine"]["version"] in ok(k("sandbox", "status"))
    assert [sandbox["mode"] for sandbox in status["sandboxes"]] == ["read-only"]
    ok(finish(process))
    assert k.json("sandbox", "status")["sandboxes"] == []


def test_the_engine_is_named(k):
    engine = k.json("sandbox", "status")["engine"]
    assert engine["name"] == ("bubblewrap" if BACKEND == "process" else ENGINE.split("-")[0])
    assert engine["rootless"] == (BACKEND == "process" or ENGINE.endswith("-rootless"))


@pytest.mark.skipif(BACKEND != "docker", reason="it has no runtime")
def test_an_unknown_runtime_is_refused(k):
    k.profile("other", "runtime: nothing\nsandbox: workspace-write")
    remedy = "containers.conf" if ENGINE.startswith("podman") else "docker info"
    refused(k.ww("touch ran", "-p", "other"), 125, "other.yaml:1", "nothing", remedy)
    assert not k.exists("ran")
    k.profile("other", "runtime: runc\nsandbox: workspace-write")
    ok(k.ww("touch ran", "-p", "other"))


def test_the_prompt_the_view_and_the_log_name_the_back_end(k):
    k.policy("rules: [{command: touch, decision: ask}]")
    view = Terminal(k, "approvals", "watch")
    terminal = Terminal(k, "run", "--", "sh", "-c", "echo touch made | sh")
    view.shows(f" {BACKEND} workspace-write")
    terminal.expect(f"sandbox: {BACKEND}, profile")
    terminal.answer("y")
    assert terminal.status() == 0 and k.exists("made")
    assert {record["sandbox"]["backend"] for record in k.records("decision")} == {BACKEND}


@pytest.mark.parametrize("limit", HOGS)
def test_a_limit_holds_or_is_refused_by_name(anyone, limit):
    k, (tight, roomy, hog) = anyone, HOGS[limit]
    for name, value in (("tight", tight), ("roomy", roomy)):
        k.profile(name, json.dumps({"limits": {limit: value}}))
    if k.enforces(f"limits.{limit}"):
        refused(k.ww(hog, "-p", "tight"), *((137, "out of memory", "64M") if limit == "memory" else (2, "fork")))
        ok(k.ww(hog, "-p", "roomy"))
        assert f"limits.{limit}" not in k.records("start")[-1]["unenforced"]
    else:
        refused(k.ww("true", "-p", "tight"), 125, "tight.yaml:1", f"did not apply limits.{limit}")
        terminal = Terminal(k, "run", "--", "true")
        terminal.expect(f"limits.{limit}")
        assert terminal.status() == 0 and f"limits.{limit}" in k.records("start")[-1]["unenforced"]


def test_a_share_of_a_processor_holds_or_is_refused_by_name(anyone):
    anyone.profile("slow", "limits: {cpus: 0.5}")
    result = anyone.ww("cat /sys/fs/cgroup/cpu.max || cat /sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-p", "slow")
    if anyone.enforces("limits.cpus", "-p", "slow"):
        assert ok(result).split()[0] == "50000"
    else:
        refused(result, 125, "did not apply limits.cpus")


def test_root_cannot_change_the_kernel_or_the_hosts_devices(root):
    script = "echo > /dev/null; for path in /proc/sys/kernel/core_pattern /proc/sysrq-trigger; do test ! -w $path; done"
    before = os.stat("/dev/full")
    ok(root.ww(f"{script}; touch -m /dev/full || true"))
    assert os.stat("/dev/full").st_mtime_ns == before.st_mtime_ns


def test_a_spare_serves_a_second_run(anyone):
    ok(anyone.ww("touch /tmp/first"))
    ok(anyone.ww("test ! -e /tmp/first"))
    assert [record["spare"] for record in anyone.records("start")] == [False, True]


@pytest.mark.parametrize("victim", ["keepup", "keepupd", "keepup-guest"])
def test_nothing_runs_on_when_a_program_is_killed(anyone, victim):
    process = anyone.start_ready("echo ready; exec sleep 7361")
    os.kill(
        {"keepup": process.pid, "keepupd": anyone.daemon_pid(), "keepup-guest": anyone.used_guests()[0]}[victim],
        signal.SIGKILL,
    )
    assert finish(process).returncode == (-signal.SIGKILL if victim == "keepup" else 125)
    eventually(lambda: not processes_with("^sleep 7361") and not anyone.used_guests())
    ok(anyone.ww("true"))
