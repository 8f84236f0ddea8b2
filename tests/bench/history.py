"""What history and stages cost in a large repository."""

import base64
import random
import shutil
import time
from functools import partial
from pathlib import Path

from rig import KEEPUP, Measure, Rig, interleave, report, resident_mb

FILES = 40_000
GIT_STATUS = (shutil.which("git") or "/usr/bin/git", "status", "--short")
CHANGE_TEN = ("--", "sh", "-c", "for n in 0 1 2 3 4 5 6 7 8 9; do echo more >> 0/$n/0; done")
PROFILES = {"history": "workspace-write", "no history": "off"}


def fill(rig: Rig, files: int, mean_size: int) -> int:
    """Commits and packs files of many sizes, twenty to a folder, as a clone has them. Gives their size."""
    chance = random.Random(1)
    total = 0
    for number in range(files):
        path = rig.workspace / f"{number // 1000}/{number // 20 % 50}/{number % 20}"
        path.parent.mkdir(parents=True, exist_ok=True)
        total += path.write_bytes(base64.encodebytes(chance.randbytes(int(chance.expovariate(1.35 / mean_size)))))
    git = "git -c core.compression=0 -c gc.auto=0 -c user.name=a -c user.email=a@example.invalid"
    rig.output("sh", "-ec", f"{git} add -A; {git} commit -qm first; {git} repack -qad --window=0; git status; sync")
    (rig.profiles / "off.yaml").write_text("extends: workspace-write\nhistory: false\n")
    return total


def history_bytes(rig: Rig) -> int:
    return sum(path.stat().st_size for path in rig.state.glob("projects/*/history/**/*") if path.is_file())


def first_checkpoint(rig: Rig) -> float:
    rig.stop()
    shutil.rmtree(rig.state / "projects", ignore_errors=True)
    return rig.seconds(KEEPUP, "checkpoint")


def after_the_daemon(rig: Rig, *argv: str) -> Measure:
    def cold() -> float:
        rig.stop()
        time.sleep(0.2)
        return rig.seconds(*argv)

    return cold


def saving(rig: Rig, size: int) -> None:
    hash_tree = "find . -name .git -prune -o -type f -print0 | xargs -0 sha1sum"
    times = interleave(
        "the first checkpoint ever",
        {"keepup": lambda: first_checkpoint(rig), "sha1sum": rig.timer("/bin/sh", "-c", hash_tree)},
        5,
    )
    report("keepup / reading and hashing the tree", times["keepup"] / times["sha1sum"], 1.5)
    rig.stop()
    report("its size on disk / the tree's", history_bytes(rig) / size, 0.1)
    report("the index on disk, bytes a file", history_bytes(rig) / FILES, 300)


def starting(rig: Rig) -> None:
    empty = Rig(rig.home.parent / "empty")
    colds = {name: after_the_daemon(rig, KEEPUP, "run", "-p", one, "--", "true") for name, one in PROFILES.items()}
    colds["an empty workspace"] = after_the_daemon(empty, KEEPUP, "run", "--", "true")
    times = interleave("the first run after the daemon has gone", {**colds, "git status": rig.timer(*GIT_STATUS)}, 10)
    for other in ("no history", "an empty workspace"):
        report(f"history / (git status + {other})", times["history"] / (times["git status"] + times[other]), 1)
    for one in (rig, empty):
        one.stop()
        one.output(KEEPUP, "run", "--", "true")
    growth = resident_mb(rig.daemon_pid()) - resident_mb(empty.daemon_pid())
    report("the index in memory, bytes a file", growth * 1e6 / FILES, 300)
    empty.stop()


def running(rig: Rig) -> None:
    def runs(*words: str) -> dict[str, Measure]:
        return {name: rig.timer(KEEPUP, "run", "-p", profile, *words) for name, profile in PROFILES.items()}

    times = interleave("run -- true, with a spare", runs("--", "true"), 30, pause=0.5)
    report("history / no history", times["history"] / times["no history"], 1.2)
    times = interleave("a run that changes 10 files", runs(*CHANGE_TEN), 30, pause=0.5)
    report("history - no history, ms", (times["history"] - times["no history"]) * 1e3, 10)

    def undo() -> float:
        rig.seconds(KEEPUP, "run", *CHANGE_TEN)
        time.sleep(0.5)
        return rig.seconds(KEEPUP, "undo")

    times = interleave("undo of 10 files", {"undo": undo, "git status": rig.timer(*GIT_STATUS)}, 10)
    report("undo / git status", times["undo"] / times["git status"], 1)

    for profile in PROFILES.values():
        rig.output(KEEPUP, "up", profile, "-p", profile)
    execs = {name: rig.timer(KEEPUP, "exec", profile, "--", "true") for name, profile in PROFILES.items()}
    times = interleave("exec -- true", execs, 300)
    report("history / no history", times["history"] / times["no history"], 1.2)
    rig.stop()


def staging(rig: Rig) -> None:
    copy = Path(rig.home.parent, "copy")

    def copy_all() -> float:
        seconds = rig.seconds("/bin/cp", "-a", ".", str(copy))
        shutil.rmtree(copy)
        rig.output("sync")
        return seconds

    stage = rig.timer(KEEPUP, "run", "--stage", *CHANGE_TEN)
    first = stage()
    rig.output("sync")
    measures = {"keepup": stage, "back to back": lambda: (stage(), stage())[1], "cp -a": copy_all}
    times = interleave("a staged run that changes 10 files", measures, 5, pause=1)
    report("a later one / cp -a", times["keepup"] / times["cp -a"], 0.1)
    report("one straight after another / cp -a", times["back to back"] / times["cp -a"])
    report("the first one / cp -a", first / times["cp -a"])


def growing(rig: Rig) -> None:
    tenth = Rig(rig.home.parent / "tenth")
    fill(tenth, FILES // 10, 12_500)
    rigs = {"40,000 files": rig, "4,000 files": tenth}
    firsts: dict[str, Measure] = {name: partial(first_checkpoint, one) for name, one in rigs.items()}
    colds = {name: after_the_daemon(one, KEEPUP, "checkpoint") for name, one in rigs.items()}
    for title, measures in (("the first checkpoint", firsts), ("a checkpoint after the daemon has gone", colds)):
        times = interleave(title, measures, 5)
        report("40,000 / 4,000", times["40,000 files"] / times["4,000 files"], 12)
    tenth.stop()


def history(rig: Rig) -> None:
    size = fill(rig, FILES, 12_500)
    print(f"\n{FILES:,} files, {size / 1e6:.0f} MB")
    saving(rig, size)
    growing(rig)
    starting(rig)
    running(rig)
    staging(rig)
