"""Usage: ci/bench [SECTION...]"""

import sys
import tempfile
from pathlib import Path

import agents
import compare
import environment
import history
import logins
import overhead
import real_work
import remote
import startup
from rig import Rig

SECTIONS = {
    "run": startup.run,
    "burst": startup.burst,
    "project": startup.project,
    "lists": startup.lists,
    "exec": startup.execute,
    "first": startup.first,
    "hundred": startup.hundred,
    "scale": startup.scale,
    "stream": overhead.stream,
    "gate": overhead.gate,
    "network": overhead.network,
    "logins": logins.logins,
    "watcher": overhead.watcher,
    "work": real_work.work,
    "hook": startup.hook,
    "agent": agents.inside,
    "hooked": agents.hooked,
    "signed": startup.signed,
    "process": startup.process,
    "history": history.history,
    "setup": environment.setup,
    "service": environment.service,
    "compare": compare.compare,
}
# These need an engine of their own, which ci/bench starts for each.
ELSEWHERE = {"ssh": remote.over_ssh, "kubernetes": remote.on_kubernetes}


def main(names: list[str]) -> None:
    known = SECTIONS | ELSEWHERE
    if unknown := set(names) - set(known):
        sys.exit(f"unknown section {', '.join(unknown)}; use any of: {', '.join(known)}")
    for name in names or SECTIONS:
        with tempfile.TemporaryDirectory(prefix="keepup-bench-", dir="/var/tmp") as folder:
            rig = Rig(Path(folder))
            try:
                known[name](rig)
            finally:
                rig.stop()


if __name__ == "__main__":
    main(sys.argv[1:])
