"""Each system call by which a run, an undo or an apply changes the disk fails in turn, or kills the daemon."""

import contextlib
import itertools
import os
import re
import signal

import pytest

from harness import eventually, finish, ok
from trees import snapshot

WRECK = "echo new > edited; rm -r folder swapped; mkdir -p swapped made; touch made/file; ln -s edited folder"
FAULTS = {"killed": "signal=KILL", "disk full": "error=ENOSPC"}


@pytest.fixture
def k(root):
    root.write(root.config / "config.yaml", "backend: process\nspares: 0\n")
    root.host("mkdir folder; echo old > edited; echo inner > folder/file; echo file > swapped")
    return root


def with_fault(k, call, count, fault, words, paths=()):
    """Runs keepup while the daemon's threads meet the fault at that call. Gives None if none got so far."""
    ok(k("history"))
    trace, daemon = k.base / "trace", k.daemon_pid()
    flags = ["-f", "-bexecve", "-o", trace, "-e", f"trace={call}", "-e", f"inject={call}:{FAULTS[fault]}:when={count}"]
    tracer = k.spawn(["strace", *flags, *(f"-P{path}" for path in paths), "-p", daemon])
    assert "attached" in tracer.stderr.readline()
    result = k(*words)
    tracer.terminate()
    finish(tracer)
    return result if re.search(rf"INJECTED|^{daemon} .* killed by SIGKILL", trace.read_text(), re.M) else None


def each_fault(k, fault, words, prepare):
    """Gives each result with a number that alternates. The database is written often, so only some of those fail."""
    number = 0
    for call, stride in (("unlinkat", 2), ("mkdirat", 1), ("renameat", 1), ("fdatasync", 1), ("pwrite64", 7)):
        for count in itertools.count(1, stride):
            prepare()
            if (result := with_fault(k, call, count, fault, words)) is None:
                break
            yield result, (number := number + 1)
    assert number > 10


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("verb", ["undo", "apply"])
def test_an_undo_or_apply_that_is_cut_short_can_be_finished_or_taken_back(k, verb, fault):
    k.host(f"cp -a . ../first; cp -a . ../wrecked; cd ../wrecked; {WRECK}")
    first, wrecked = snapshot(k.base / "first"), snapshot(k.base / "wrecked")
    start, goal = (wrecked, first) if verb == "undo" else (first, wrecked)
    words = [verb, ""]

    def prepare():
        k.host("rm -rf ./*; cp -a ../first/. .")
        ok(k.ww(WRECK, *(["--stage"] if verb == "apply" else [])))
        words[1] = k.json("history")[0]["run"]

    for result, number in each_fault(k, fault, words, prepare):
        newest = k.json("history")[0]
        if result.returncode == 0 or (newest["command"].startswith("keepup") and not newest["interrupted"]):
            assert snapshot(k.workspace) == goal
            continue
        assert result.stderr
        if newest["interrupted"] and number % 2:
            ok(k("undo", newest["id"]))
        if not newest["interrupted"] or number % 2:
            assert snapshot(k.workspace) == start
        ok(k(*words))
        assert snapshot(k.workspace) == goal


@pytest.mark.parametrize("fault", FAULTS)
def test_a_run_can_be_taken_back_wherever_its_recording_fails(k, fault):
    k.profile("sure", "extends: workspace-write\nhistory: true\n")
    ok(k("checkpoint"))
    journal = [f"{path}-wal" for path in k.state.glob("projects/*/history/history.db")]
    ran = set()
    for count in itertools.count(1, 2):
        k.write("edited", f"unsaved {count}\n")
        before = snapshot(k.workspace)
        if with_fault(k, "pwrite64", count, fault, ["run", "-p", "sure", "--", "sh", "-c", WRECK], journal) is None:
            break
        ran.add(k.exists("made"))
        if k.exists("made"):
            ok(k("undo"))
        assert snapshot(k.workspace) == before
    assert ran == {False, True}


@pytest.mark.parametrize("flags", [(), ("--stage",)])
@pytest.mark.parametrize("victim", ["keepup", "keepupd", "keepup-guest"])
def test_a_run_that_is_killed_is_still_a_step(k, victim, flags):
    before = snapshot(k.workspace)
    process = k.start_ready(f"{WRECK}; echo ready; sleep 100", *flags)
    daemon, guests = k.daemon_pid(), k.guests()
    for pid in {"keepup": [process.pid], "keepupd": [daemon], "keepup-guest": guests}[victim]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    finish(process)
    eventually(lambda: k.json("history"))
    if flags:
        assert snapshot(k.workspace) == before
        ok(k("apply"))
    assert k.exists("made/file")
    ok(k("undo"))
    assert snapshot(k.workspace) == before


def test_killed_runs_pile_nothing_up(k):
    k.host("truncate -s 1G huge")
    counts = []
    for _ in range(5):
        process = k.start_ready("echo more >> huge; echo ready; sleep 100")
        os.kill(k.daemon_pid(), signal.SIGKILL)
        finish(process)
        files = [path for path in k.state.glob("projects/**/*") if path.is_file()]
        counts.append(len(files))
    assert counts[1:] == counts[1:2] * 4 and sum(path.stat().st_size for path in files) < 5 << 20
    assert [change["restorable"] for change in k.json("diff")["changes"]] == [False]
