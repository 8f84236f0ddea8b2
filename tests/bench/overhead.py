"""What the sandbox and its gates cost a command that is running."""

import json
import time
from functools import partial

from floors import seconds_with_writes
from rig import HELPER, KEEPUP, Measure, Rig, first_line, interleave, report, resident_mb


def stream(rig: Rig) -> None:
    source = "head -c 1G /dev/zero"
    times = interleave(
        "streaming 1 GiB",
        {
            "keepup": rig.timer("/bin/sh", "-c", f"{KEEPUP} run -- {source} | cat"),
            "keepup, through stdin": rig.timer("/bin/sh", "-c", f"{source} | {KEEPUP} run -- wc -c"),
            "a bare relay": rig.timer("/bin/sh", "-c", f"{source} | {HELPER} carry | cat"),
            "plain pipe": rig.timer("/bin/sh", "-c", f"{source} | cat"),
        },
        41,
        pause=0.3,
    )
    report("keepup / plain pipe", times["keepup"] / times["plain pipe"], 1.2, 1.05)
    report("floor: a bare relay / plain pipe", times["a bare relay"] / times["plain pipe"])
    report("stdin / plain pipe", times["keepup, through stdin"] / times["plain pipe"])


def gate(rig: Rig) -> None:
    (rig.profiles.parent / "policy.yaml").write_text("rules: [{command: uname, decision: ask}]\n")

    def release() -> float:
        held = rig.start(KEEPUP, "run", "--wait", "1m", "--", "sh", "-c", "echo uname | sh")
        while not (pending := json.loads(rig.output(KEEPUP, "approvals", "list", "--json"))):
            time.sleep(0.05)
        start = time.perf_counter()
        rig.seconds(KEEPUP, "approvals", "resolve", pending[0]["short_id"], "--allow")
        first_line(held)
        elapsed = time.perf_counter() - start
        held.communicate()
        return elapsed

    times = interleave("the gate", {"from `resolve` to the held program's output": release}, 20, pause=0.3)
    report("release of a held program, ms", max(times.values()) * 1e3, 100)
    report("a judgement among 1,000 rules, microseconds", float(rig.output(HELPER, "judge")) * 1e6, 100)


def network(rig: Rig) -> None:
    server = rig.start(HELPER, "serve")
    port = first_line(server)
    rig.output("cp", HELPER, "helper")
    rig.output(KEEPUP, "up", "net", "--add-host", "bench.test:127.0.0.1", "--allow-host", f"bench.test:{port}")
    inside = (KEEPUP, "exec", "net", "--", "./helper")

    def both(what: str) -> dict[str, Measure]:
        return {
            "gated": lambda: float(rig.output(*inside, what, "bench.test", port)),
            "direct": lambda: float(rig.output(HELPER, what, "127.0.0.1", port)),
        }

    times = interleave("downloading 1 GiB over loopback", both("throughput"), 21)
    report("gated time / direct time", times["gated"] / times["direct"], 1.5, 1.2)
    times = interleave("connecting, and a first reply", both("connect"), 5)
    report("added to an allowed connection, ms", (times["gated"] - times["direct"]) * 1e3, 1)
    holder = rig.start(*inside, "hold", "bench.test", port)
    if first_line(holder) != "open":
        raise RuntimeError("1,000 connections could not be opened")
    report("daemon with 1,000 connections open, MB resident", resident_mb(rig.daemon_pid()), 100)
    holder.communicate()
    server.kill()
    server.wait()


def watcher(rig: Rig) -> None:
    (rig.profiles / "unwatched.yaml").write_text("extends: workspace-write\nwatch_writes: false\n")
    rig.output(KEEPUP, "up", "watched")
    rig.output(KEEPUP, "up", "unwatched", "-p", "unwatched")
    rig.output(
        "bash",
        "-ec",
        """
        cp -r /usr/src/googletest/googletest .
        (cd /usr/include; find boost -type f | sort | head -9000 |
         tar -cz --transform s,^boost,tree, -T -) > headers.tgz
        for n in {1..90}; do mkdir -p tree/$n; for m in {1..100}; do echo $m > tree/$n/$m; done; done
        tar -czf tiny.tgz tree; rm -r tree""",
    )
    compiling = (
        "cd googletest; for f in src/gtest-{filepath,port,printers,matchers}.cc; do g++ -I. -Iinclude -c $f; done"
    )
    for title, script, rounds, most in (
        ("compiling", compiling, 15, 1.10),
        ("unpacking and deleting 9,000 of Boost's headers", "tar -xzf headers.tgz; rm -r tree", 31, 1.3),
        ("unpacking and deleting 9,000 files of three bytes", "tar -xzf tiny.tgz; rm -r tree", 31, 1.3),
    ):
        command = ("/bin/bash", "-ec", script)
        measures = {name: rig.timer(KEEPUP, "exec", name, "--", *command) for name in ("watched", "unwatched")}
        if script != compiling:
            measures |= {f"outside, {how}": partial(seconds_with_writes, rig, how, command) for how in ("held", "free")}
        times = interleave(title, measures, rounds)
        report("watched / unwatched", times["watched"] / times["unwatched"], most)
        if script != compiling:
            holding = times["outside, held"] - times["outside, free"]
            report("floor / unwatched", 1 + holding / times["unwatched"])
