"""Sandboxes on an engine that is reached by ssh, and on Kubernetes: as they are, and 50 ms further away."""

import itertools
import os
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from history import FILES, fill
from images import import_busybox
from rig import KEEPUP, Measure, Rig, first_line, interleave, report, resident_mb

IMAGE = "busybox:latest"
ADDED_MS = 50
SSH_PORT = 2222
API_PORT = 6443
AT_ONCE = 30
EXEC = (KEEPUP, "exec", "box", "--", "true")


def program(name: str) -> str:
    return shutil.which(name) or name


def configure(rig: Rig, backend: str, spares: int) -> None:
    (rig.profiles.parent / "config.yaml").write_text(f"backend: {backend}\nimage: {IMAGE}\nspares: {spares}\n")


def distances(rig: Rig, port: int) -> Iterator[tuple[int, int]]:
    """Gives each added round trip, and the port that has it."""
    yield 0, port
    relay = rig.start(sys.executable, str(Path(__file__).with_name("delay.py")), str(port), str(ADDED_MS))
    try:
        yield ADDED_MS, int(first_line(relay))
        rig.stop()
    finally:
        relay.kill()


def compare_exec(rig: Rig, added: int, peer: tuple[str, ...], times: dict[int, float]) -> None:
    name = f"{Path(peer[0]).name} exec"
    took = interleave(
        f"exec -- true, {FILES} files, +{added} ms", {"keepup": rig.timer(*EXEC), name: rig.timer(*peer)}, 15
    )
    report(f"keepup / {name}", took["keepup"] / took[name], 0.5)
    times[added] = took["keepup"]
    if added:
        report("round trips", (times[added] - times[0]) * 1000 / added, 3)


def first_sync(rig: Rig, added: int, empty: Path) -> None:
    """Each is timed with an empty folder too, which takes out what it costs to connect and to make a container."""

    def up(folder: Path, has_cache: bool = False) -> Measure:
        def measure() -> float:
            if not has_cache:
                rig.output("sh", "-c", "docker volume ls -qf label=keepup.cache | xargs -r docker volume rm")
            rig.output("sync")
            seconds = rig.seconds(KEEPUP, "up", "box", "-C", str(folder))
            rig.output("sh", "-c", f"cd {folder} && {KEEPUP} down box")
            while rig.output("docker", "volume", "ls", "-qf", "label=keepup.daemon"):
                time.sleep(0.1)
            return seconds

        return measure

    def tar(folder: Path) -> Measure:
        def measure() -> float:
            rig.output("sh", "-c", "docker exec peer sh -c 'rm -rf /files/*'; sync")
            return rig.seconds(
                "/bin/sh",
                "-ec",
                f"tar -C {folder} -c . | docker exec -i peer sh -c 'cd $(mktemp -d -p /files); tar -x'",
            )

        return measure

    measures = {"keepup": up(rig.workspace), "keepup, cached": up(rig.workspace, True), "keepup, empty": up(empty)}
    took = interleave(
        f"the first sync, +{added} ms", {**measures, "tar": tar(rig.workspace), "tar, empty": tar(empty)}, 3
    )
    of_tar = took["tar"] - took["tar, empty"]
    report("keepup / tar", (took["keepup"] - took["keepup, empty"]) / of_tar, 1.3)
    report("the same, when the engine has it all cached", (took["keepup, cached"] - took["keepup, empty"]) / of_tar)


def ten_changes(rig: Rig, added: int, port: int) -> None:
    copy = Path(os.environ["KEEPUP_ENGINE_FOLDER"], "rsync")
    rig.output("install", "-d", "-o", "tester", str(copy))
    rsync = (program("rsync"), "-a", "--delete", "-e", f"ssh -p {port}", "./", f"tester@127.0.0.1:{copy}")

    def after_a_change(*argv: str) -> Measure:
        def measure() -> float:
            rig.seconds(*argv)
            rig.output("sh", "-c", "for n in 0 1 2 3 4 5 6 7 8 9; do echo more >> 0/$n/0; done")
            return rig.seconds(*argv)

        return measure

    took = interleave(
        f"10 changed files, +{added} ms", {"keepup": after_a_change(*EXEC), "rsync": after_a_change(*rsync)}, 5
    )
    report("keepup, with its exec, / rsync", took["keepup"] / took["rsync"], 1)


def over_ssh(rig: Rig) -> None:
    print(f"\nthe workspace has {fill(rig, FILES, 4000) / 1e6:.0f} MB in {FILES} files, and git's pack of them")
    import_busybox(IMAGE)
    configure(rig, "docker", 0)
    empty = rig.home.parent / "empty"
    empty.mkdir()
    rig.output("docker", "run", "-d", "--name", "peer", "--network", "none", "-v", "/files", IMAGE)
    times: dict[int, float] = {}
    for added, port in distances(rig, SSH_PORT):
        rig.env["DOCKER_HOST"] = f"ssh://tester@127.0.0.1:{port}"
        first_sync(rig, added, empty)
        rig.output(KEEPUP, "up", "box")
        compare_exec(rig, added, (program("docker"), "exec", "peer", "true"), times)
        ten_changes(rig, added, port)
        report("the daemon, with that sandbox, in MB", resident_mb(rig.daemon_pid()))
        rig.stop()


def pods(rig: Rig) -> list[str]:
    return rig.output("kubectl", "get", "pods", "-o", "name", "-l", "app.kubernetes.io/managed-by=keepup").split()


def fresh_runs(rig: Rig, added: int) -> None:
    names = (f"run-{added}-{number}" for number in itertools.count())
    plain = ("--rm", "-i", "--restart=Never", f"--image={IMAGE}", "--image-pull-policy=Never", "--", "true")

    def run(spares: int) -> Measure:
        def measure() -> float:
            configure(rig, "kubernetes", spares)
            return rig.seconds(KEEPUP, "run", "--", "true")

        return measure

    measures = {"keepup": run(0), "keepup, with a spare": run(1)}
    measures["kubectl run"] = lambda: rig.seconds(program("kubectl"), "run", next(names), *plain)
    took = interleave(f"a fresh run, +{added} ms", measures, 7, pause=3)
    report("keepup / kubectl run --rm -i", took["keepup"] / took["kubectl run"], 1.5)
    report("the same, with a spare", took["keepup, with a spare"] / took["kubectl run"], 0.1)
    rig.stop()


def many_at_once(rig: Rig, added: int) -> None:
    configure(rig, "kubernetes", 0)
    rig.output(KEEPUP, "run", "--", "true")
    daemon = rig.daemon_pid()

    def cost() -> tuple[float, int, int]:
        return resident_mb(daemon), len(os.listdir(f"/proc/{daemon}/task")), len(os.listdir(f"/proc/{daemon}/fd"))

    idle, began = cost(), time.perf_counter()
    script = "echo $0 > made-$0; echo ready; cat"
    runs = [rig.start(KEEPUP, "run", "--", "sh", "-c", script, f"{added}-{number}") for number in range(AT_ONCE)]
    ready = sum(first_line(run) == "ready" for run in runs)
    print(f"\n{AT_ONCE} runs at once, +{added} ms: {ready} ran together after {time.perf_counter() - began:.0f} s")
    for what, before, during in zip(("MB", "threads", "descriptors"), idle, cost()):
        report(f"{what} of the daemon's for each sandbox", (during - before) / AT_ONCE)
    for run in runs:
        run.communicate()
    landed = len(list(rig.workspace.glob(f"made-{added}-*")))
    report(
        "runs that failed, or whose file is missing", max(sum(run.returncode != 0 for run in runs), AT_ONCE - landed), 0
    )
    time.sleep(5)
    report("pods left", len(pods(rig)), 0)
    report("the daemon at its peak, in MB", resident_mb(daemon, "VmHWM"), 150)
    rig.stop()


def on_kubernetes(rig: Rig) -> None:
    folder = Path(os.environ["KEEPUP_ENGINE_FOLDER"])
    config = rig.home / "kubeconfig"
    rig.env["KUBECONFIG"] = str(config)

    def at_each_distance() -> Iterator[int]:
        for added, port in distances(rig, API_PORT):
            config.write_text((folder / "admin.yaml").read_text().replace(f":{API_PORT}", f":{port}"))
            yield added

    fill(rig, 100, 4000)
    for added in at_each_distance():
        fresh_runs(rig, added)
        many_at_once(rig, added)

    fill(rig, FILES, 4000)
    times: dict[int, float] = {}
    for added in at_each_distance():
        if not added:
            rig.output("kubectl", "run", "peer", f"--image={IMAGE}", "--image-pull-policy=Never")
        rig.output("kubectl", "wait", "--for", "condition=Ready", "pod/peer")
        rig.output(KEEPUP, "up", "box")
        compare_exec(rig, added, (program("kubectl"), "exec", "peer", "--", "true"), times)
        rig.stop()
