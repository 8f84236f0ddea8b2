"""How long a command takes to start, beside the peers."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from floors import bubblewrap_with_the_fence, running_floor
from rig import BUILD, DOCKER, HELPER, KEEPUP, Measure, Rig, interleave, report, resident_mb

RUN = (KEEPUP, "run", "--", "true")
DOCKER_RUN = (DOCKER, "run", "--rm", "--network", "none", "bench", "/true")
ON_PROCESS = (KEEPUP, "run", "--backend", "process", "--", "true")
BUBBLEWRAP = ("/usr/bin/bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all", "true")


def import_image(rig: Rig) -> None:
    """The smallest image that Docker's own commands can be timed with."""
    source = "#include <unistd.h>\nint main(int count, char**) { return count > 1 ? pause() : 0; }"
    subprocess.run(["g++", "-static", "-xc++", "-o", rig.home / "true", "-"], input=source, text=True, check=True)
    rig.output("sh", "-c", "tar -C ~ -c true | docker import - bench")


def crun_run(rig: Rig) -> tuple[str, ...]:
    """`crun run` on that image's one file, with the settings that `crun spec` gives."""
    bundle = rig.home / "bundle"
    (bundle / "rootfs").mkdir(parents=True)
    shutil.copy(rig.home / "true", bundle / "rootfs")
    rig.output("crun", "spec", "--bundle", str(bundle))
    settings = json.loads((bundle / "config.json").read_text())
    settings["process"].update(terminal=False, args=["/true"])
    (bundle / "config.json").write_text(json.dumps(settings))
    return ("/usr/bin/crun", "--root", str(rig.home / "crun"), "run", "--bundle", str(bundle), "keepup-bench")


@contextmanager
def one_cgroup_version(rig: Rig) -> Iterator[None]:
    """crun refuses a machine that has both versions, so the second is covered, in the benchmark's own namespace."""
    second = "/sys/fs/cgroup/unified"
    with ExitStack() as undo:
        if os.path.ismount(second):
            rig.output("mount", "-t", "tmpfs", "tmpfs", second)
            undo.callback(rig.output, "umount", second)
        yield


def peers(rig: Rig) -> dict[str, Measure]:
    modules = BUILD / "clients/node_modules"
    codex = next(modules.glob("@openai/codex*/vendor/*/bin/codex"), None)
    settings = rig.home / "srt.json"
    settings.write_text(
        json.dumps(
            {
                "network": {"allowedDomains": [], "deniedDomains": []},
                "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
            }
        )
    )
    candidates = {
        "docker run": DOCKER_RUN,
        "bubblewrap": BUBBLEWRAP,
        "codex sandbox": (str(codex), "sandbox", "--", "true"),
        "sandbox-runtime": (str(modules / ".bin/srt"), "--settings", str(settings), "true"),
    }
    working = {}
    for name, argv in candidates.items():
        try:
            rig.seconds(*argv)
            working[name] = rig.timer(*argv)
        except (OSError, RuntimeError) as error:
            print(f"{name} is left out: {error}")
    return working


def run(rig: Rig) -> None:
    import_image(rig)
    others = peers(rig)
    rig.output(*RUN)
    time.sleep(2)
    with running_floor(rig, "run") as floor:
        floor.replace_container()
        own = {"keepup": rig.timer(*RUN), "floor": floor.run_with_spare}
        times = interleave("run -- true, a second apart", own | others, 20, 1)
    bounds = {"docker run": (1 / 25, None), "codex sandbox": (1 / 4, None), "bubblewrap": (0.8, 0.5)}
    for name in others:
        report(f"keepup / {name}", times["keepup"] / times[name], *bounds.get(name, (None, None)))
    report("floor / bubblewrap", times["floor"] / times["bubblewrap"])


def burst(rig: Rig) -> None:
    """The round that is not counted shows keepup the pattern. The pause lets it replace the spares that were used."""
    ways: dict[str, Callable[..., float]] = {"one after another": rig.in_turn, "side by side": rig.side_by_side}
    for title, eight in ways.items():
        times = interleave(
            f"a burst of 8 runs after a pause, {title}",
            {"keepup": partial(eight, 8, *RUN), "bubblewrap": partial(eight, 8, *BUBBLEWRAP)},
            11,
            pause=2,
        )
        report("keepup / bubblewrap", times["keepup"] / times["bubblewrap"], 3, 1)
        rig.stop()


def project(rig: Rig) -> None:
    """keepup's own sources as the workspace, with a recipe that does nothing, so that all the time is the start's."""
    import_image(rig)
    rig.output("cp", "-r", *(str(BUILD.parent / name) for name in ("orchestrator", "tests", "docs", "ci")), ".")
    (rig.workspace / "Makefile").write_text("test:\n\t@:\n")
    rig.output("sh", "-c", "git add -A; echo TOKEN=made-up > .env; touch .envrc; sync")
    times = interleave(
        "make test in a project, a second apart",
        {
            **{name: rig.timer(KEEPUP, "run", "-p", name, "--", "make", "test") for name in ("locked-down", "ci")},
            "docker run": rig.timer(*DOCKER_RUN),
        },
        20,
        pause=1,
    )
    report("locked-down / docker run", times["locked-down"] / times["docker run"], 1 / 25)
    report("ci / docker run", times["ci"] / times["docker run"])


def lists(rig: Rig) -> None:
    """Four times the entries should take four times as long at most; sixteen would be quadratic."""
    shapes = {
        "allowed_domains": ("network:\n allowed_domains:\n", " - h{}.test\n"),
        "denied_domains": ("network:\n denied_domains:\n", " - h{}.test\n"),
        "hide": ("hide:\n", "- file{}\n"),
        "env.set": ("env:\n set:\n", "  V{}: x\n"),
        "env.inherit": ("env:\n inherit:\n", " - V{}\n"),
        "tools.deny": ("tools:\n deny:\n", " - t{}\n"),
        "path rules": ("policy:\n rules:\n", " - {{path: file{}, decision: deny}}\n"),
        "command rules": ("policy:\n rules:\n", " - {{command: c{}, decision: deny}}\n"),
    }
    for key, (head, entry) in shapes.items():
        for count in (4000, 16000):
            text = "extends: workspace-write\n" + head + "".join(map(entry.format, range(count)))
            (rig.profiles / f"{count}.yaml").write_text(text)
        timers = {count: rig.timer(KEEPUP, "run", "-p", count, "--", "true") for count in ("4000", "16000")}
        times = interleave(f"run -- true, with this many {key}", timers, 3, pause=0.5)
        report("16,000 / 4,000", times["16000"] / times["4000"], 6)


def execute(rig: Rig) -> None:
    import_image(rig)
    container = rig.output(DOCKER, "run", "--detach", "--network", "none", "bench", "/true", "wait").strip()
    rig.output(KEEPUP, "up", "bench")

    with running_floor(rig, "exec") as floor:
        floor.replace_container()
        commands = {
            "keepup": (KEEPUP, "exec", "bench", "--", "true"),
            "docker exec": (DOCKER, "exec", container, "/true"),
            "native": ("/bin/true",),
            "floor": floor.call,
        }
        tens: dict[str, Measure] = {name: partial(rig.in_turn, 10, *argv) for name, argv in commands.items()}
        times = interleave("exec -- true, ten back to back", tens, 30)
        report("keepup / docker exec", times["keepup"] / times["docker exec"], 1 / 15)
        report("keepup / native", times["keepup"] / times["native"], 3, 2)
        report("floor / native", times["floor"] / times["native"])
        ones = {name: rig.timer(*argv) for name, argv in commands.items()}
        times = interleave("exec -- true, after a pause", ones, 20, pause=0.5)
    report("keepup / docker exec", times["keepup"] / times["docker exec"], 0.06, 0.04)
    report("floor / docker exec", times["floor"] / times["docker exec"])
    report("idle daemon, MB resident", resident_mb(rig.daemon_pid()), 30)
    report("guest, MB resident", resident_mb(rig.output("pgrep", "-xf", "/.keepup-guest").split()[0]), 3)
    rig.output(DOCKER, "rm", "--force", container)


def first(rig: Rig) -> None:
    import_image(rig)

    def cold() -> float:
        seconds = rig.seconds(*RUN)
        rig.stop()
        return seconds

    without_spares = Rig(rig.home.parent / "no-spares")
    (without_spares.profiles.parent / "config.yaml").write_text("spares: 0\n")
    measures = {
        "keepup": cold,
        "with a daemon, and no spare": without_spares.timer(*RUN),
        "docker run": rig.timer(*DOCKER_RUN),
    }
    times = interleave("first run, no daemon", measures, 30, pause=0.5)
    without_spares.stop()
    report("with a daemon / docker run", times["with a daemon, and no spare"] / times["docker run"])
    report("keepup / docker run", times["keepup"] / times["docker run"], 0.45, 0.35)


def hundred_runs(rig: Rig, argv: tuple[str, ...]) -> float:
    """From no daemon to no daemon: stopping it waits until every container has gone, the unused spares too."""
    return rig.in_turn(100, *argv) + rig.seconds(KEEPUP, "daemon", "stop")


def hundred(rig: Rig) -> None:
    import_image(rig)
    times = interleave(
        "100 runs back to back on Docker, clean-up included",
        {"keepup": partial(hundred_runs, rig, RUN), "docker run": partial(hundred_runs, rig, DOCKER_RUN)},
        5,
    )
    report("keepup / docker run", times["keepup"] / times["docker run"], 0.33, 0.25)


def scale(rig: Rig) -> None:
    logged, crowded = Rig(rig.home.parent / "logged"), Rig(rig.home.parent / "crowded")
    logged.output(*RUN)
    logged.stop()
    logged.output(HELPER, "fill-log", str(logged.state), "1000000")
    crowded.output("bash", "-c", "for n in {1..200}; do mkdir $n; touch $n/{1..1000}; done; git add -A")
    for one in (rig, logged, crowded):
        one.output("sh", "-c", "touch .env; sync")
    times = interleave(
        "run -- true, at scale",
        {"empty": rig.timer(*RUN), "a million records": logged.timer(*RUN), "200,000 files": crowded.timer(*RUN)},
        30,
        pause=0.5,
    )
    for name in list(times)[1:]:
        report(f"{name} / empty", times[name] / times["empty"], 1.2, 1.0)
    export = f"/usr/bin/time -f %M {KEEPUP} audit export 2>&1 > /dev/null"
    report("export of a million records, MB at peak", int(logged.output("sh", "-c", export)) * 1024 / 1e6, 50)
    logged.stop()
    crowded.stop()


def hook(rig: Rig) -> None:
    rig.output(KEEPUP, "up", "bench")
    event = rig.home / "event.json"
    event.write_text(json.dumps({"cwd": str(rig.workspace), "tool_name": "Bash", "tool_input": {"command": "true"}}))
    times = interleave(
        "a hook's decision",
        {
            "hook": lambda: rig.seconds(KEEPUP, "hook", stdin=str(event)),
            "exec": rig.timer(KEEPUP, "exec", "bench", "--", "true"),
        },
        300,
    )
    report("hook / exec -- true", times["hook"] / times["exec"], 1)


def signed(rig: Rig) -> None:
    (rig.workspace / ".keepup/profiles").mkdir(parents=True)
    (rig.workspace / ".keepup/profiles/team.yaml").write_text(
        "extends: read-only\nnetwork: {allowed_domains: [a.test]}"
    )
    rig.output(
        "bash",
        "-ec",
        f"""
        git -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m first
        mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/key
        echo "people: [{{name: a, role: admin, key: $(cat ~/.ssh/key.pub)}}]" > ~/.config/keepup/roster.yaml
        for action in test publish activate; do {KEEPUP} draft $action team; done""",
    )
    times = interleave(
        "run -- true, by profile",
        {name: rig.timer(KEEPUP, "run", "-p", name, "--", "true") for name in ("team", "read-only")},
        60,
        pause=0.4,
    )
    report("active signed profile / built-in", times["team"] / times["read-only"], 1.2)


def process(rig: Rig) -> None:
    import_image(rig)
    with one_cgroup_version(rig):
        times = interleave(
            "100 runs back to back on process, clean-up included",
            {"keepup": partial(hundred_runs, rig, ON_PROCESS), "crun run": partial(hundred_runs, rig, crun_run(rig))},
            7,
        )
    report("keepup / crun run", times["keepup"] / times["crun run"], 1, 0.6)
    (rig.profiles.parent / "config.yaml").write_text("spares: 0\n")
    others = {name: timer for name, timer in peers(rig).items() if name in ("codex sandbox", "bubblewrap")}
    with running_floor(rig, "run", bubblewrap_with_the_fence(rig)) as floor:
        own = {"keepup": rig.timer(*ON_PROCESS), "floor": floor.timer()}
        times = interleave("run --backend process -- true, with no spare", own | others, 30, pause=0.3)
    report("floor / bubblewrap", times["floor"] / times["bubblewrap"])
    bounds = {"codex sandbox": (0.5, None), "bubblewrap": (1.8, 1.3)}
    for name in others:
        report(f"keepup / {name}", times["keepup"] / times[name], *bounds[name])
