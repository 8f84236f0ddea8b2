"""Hostile and heavy use harms only the run that it comes from."""

import os
import shutil

import pytest

from harness import ROOT, eventually, finish, ok, refused, usage


def start_neighbour(k):
    return k.start_ready("echo ready; cat", "-p", "locked-down")


def assert_unharmed(k, neighbour):
    assert neighbour.communicate("still here", timeout=30) == ("still here", "") and neighbour.returncode == 0
    ok(k.ww("true"))
    ok(k("audit", "verify"))


@pytest.mark.parametrize("kind", ["garbage", "oversized", "forged", "flood", "heavy", "silent"])
def test_a_guest_that_lies(k, programs, servers, kind):
    folder = shutil.copytree(programs, k.base / "programs")
    shutil.copy(ROOT / "build/bin/keepup-lying-guest", folder / "keepup-guest")
    k.program = str(folder / "keepup")
    k.repository()
    k.policy("rules: [{command: rm, decision: ask}]")
    neighbour = start_neighbour(k)
    result = k(
        "run",
        "-p",
        "read-only",
        "--readable",
        k.folder(k.base / f"lie-{kind}"),
        "--add-host",
        "files.test:127.0.0.1",
        "--wait",
        "100ms",
        "--timeout",
        "1s",
        "--",
        "true",
        str(servers.http()),
    )
    refused(result, *((124, "timed out") if kind in ("flood", "heavy", "silent") else (125, "broke the protocol")))
    assert not any(map(k.exists, ("../outside", "made", ".git/hooks/pre-commit", k.state / "made")))
    assert not servers.requests and k.json("approvals", "grants") == [] and usage(k.daemon_pid())["peak"] < 500_000
    assert kind != "forged" or {"fileWrite", "network"} <= {
        one["kind"] for one in k.records("decision", decision="deny")
    }
    assert_unharmed(k, neighbour)
    eventually(lambda: not k.leftovers())


@pytest.mark.parametrize(
    "script, cause",
    [
        ("bomb() { bomb | bomb & }; bomb; while :; do sleep 0.1 || exit 1; done", "limit of 64 processes"),
        ("exec python3 -c 'held = []\nwhile True: held.append(b\"x\" * 2**20)'", "out of memory"),
        ("yes", "output limit of 4M"),
        ("cat /dev/zero > /tmp/big", "/tmp is full"),
        ("cat /dev/zero > ~/big", "/home is full"),
        ("cat /dev/zero > /dev/shm/big", "/dev/shm is full"),
    ],
    ids=["fork bomb", "memory hog", "endless output", "full tmp", "full home", "full shm"],
)
@pytest.mark.parametrize("backend", ["docker", "process"])
def test_a_hog_ends_with_a_named_cause(root, backend, script, cause):
    root.profile("small", "limits: {memory: 128M, pids: 64, output: 4M, shm: 8M, timeout: 3s}")
    neighbour = start_neighbour(root)
    result = root.ww(script, "-p", "small", "--backend", backend)
    assert result.returncode != 0 and cause in result.stderr
    assert_unharmed(root, neighbour)


def test_a_hundred_runs_at_once(k):
    runs = [
        k.start("run", "--", "sh", "-c", f"touch {n}; until [ -e go ]; do sleep 1; done; echo {n}") for n in range(100)
    ]
    eventually(lambda: len(os.listdir(k.workspace)) == 100, 180)
    k.write("go")
    assert [ok(finish(run)) for run in runs] == [f"{n}\n" for n in range(100)]
    assert len(k.records("exit", status=0)) == 100
    ok(k("audit", "verify"))
    eventually(lambda: not k.leftovers(), 120)


def test_ten_thousand_execs_leave_nothing_behind(k):
    ok(k("up", "dev"))
    pids = [k.daemon_pid(), *k.guests()]
    at_rest = [usage(pid) for pid in pids]

    def run_many(count):
        k.host(f"for n in $(seq {count}); do keepup exec dev -- true; done", timeout=600)
        eventually(
            lambda: all(
                usage(pid)[what] <= before[what]
                for pid, before in zip(pids, at_rest)
                for what in ("descriptors", "threads")
            )
        )
        return [usage(pid)["kilobytes"] for pid in pids]

    # SQLite's page cache is full by the end of the first batch.
    warm, last = run_many(2000), run_many(8000)
    assert all(after <= before + 512 for before, after in zip(warm, last)), (warm, last)
    assert k.json("audit", "verify")["records"] > 40000
