"""What keepup's design costs before any of its checks. floor.cpp and hold_writes.cpp have the programs."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rig import BUILD, DOCKER, KEEPUP, Measure, Rig, first_line

FLOOR = str(BUILD / "bin/keepup-bench-floor")


class Floor:
    """The floor's daemon. `action` is run or exec. With bubblewrap's command line, it makes a sandbox for each run."""

    def __init__(self, rig: Rig, action: str, bubblewrap: Sequence[str] = ()) -> None:
        self.rig = rig
        self.folder = tempfile.mkdtemp(dir=rig.home.parent)
        socket = os.path.join(self.folder, "socket")
        self.call = (FLOOR, "call", socket)
        self.guest = (FLOOR, "guest", socket, "/usr/bin/true")
        sandbox = (*bubblewrap, "--ro-bind", self.folder, self.folder, *self.guest) if bubblewrap else ()
        self.daemon = rig.start(FLOOR, "daemon", socket, action, *sandbox)
        self.expect("listening")
        self.container = ""

    def expect(self, news: str) -> None:
        if first_line(self.daemon) != news:
            raise RuntimeError(f"the floor's daemon is not {news}")

    def replace_container(self) -> None:
        """The new one has the image and the mounts of the one container that keepup has running."""
        self.remove_container()
        model = self.rig.output(DOCKER, "ps", "--quiet", "--filter", "name=keepup-").split()[0]
        image = self.rig.output(DOCKER, "inspect", "--format", "{{.Image}}", model).strip()
        mounts = [f"--volume={path}:{path}:ro" for path in (FLOOR, self.folder)]
        self.container = self.rig.output(
            DOCKER, "run", "--detach", "--network", "none", "--volumes-from", model, *mounts, image, *self.guest
        ).strip()
        self.expect("ready")

    def remove_container(self) -> None:
        if self.container:
            self.rig.output(DOCKER, "rm", "--force", self.container)

    def run_with_spare(self) -> float:
        seconds = self.rig.seconds(*self.call)
        self.replace_container()
        return seconds

    def timer(self) -> Measure:
        return self.rig.timer(*self.call)


@contextmanager
def running_floor(rig: Rig, action: str, bubblewrap: Sequence[str] = ()) -> Iterator[Floor]:
    floor = Floor(rig, action, bubblewrap)
    try:
        yield floor
    finally:
        floor.daemon.kill()
        floor.daemon.communicate()
        floor.remove_container()


def bubblewrap_with_the_fence(rig: Rig) -> list[str]:
    """A command line that has bubblewrap alone mount what a run on `process` gets from the host."""
    plan = json.loads(rig.output(KEEPUP, "run", "--backend", "process", "--dry-run", "--json", "--", "true"))
    words = ["/usr/bin/bwrap", "--unshare-all", "--as-pid-1", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
    for name in ("lib", "lib64"):
        words += ["--symlink", f"usr/{name}", f"/{name}"]
    for mount in plan["mounts"]:
        if mount["role"] != "cache":
            words += ["--bind" if mount["access"] == "rw" else "--ro-bind", mount["path"], mount["path"]]
    return [*words, "--ro-bind", FLOOR, FLOOR]


def seconds_with_writes(rig: Rig, how: str, command: Sequence[str]) -> float:
    """`how` is held or free."""
    return float(rig.output(str(BUILD / "bin/keepup-bench-hold-writes"), how, *command))
