"""Weeks of use in minutes, with one daemon. ci/soak runs this, and ci/test does not."""

import json
import os
import subprocess
import time
from pathlib import Path

from harness import eventually, ok, usage

RUNS = int(os.environ.get("KEEPUP_SOAK_RUNS", 10_000))
BATCHES = 5
HISTORY_MB = 4
# SQLite's write-ahead log of 1,000 pages, with its index and the last step, is on top of `max_size`.
WRITE_AHEAD_KB = 4500

# Each changes a file, so each is a step in the history. One in ten also uses a login, one is refused a host, and one
# writes to a private directory and the cache.
COMMAND = """echo $1 > note; case $1 in
  *1) curl -fsS -o /dev/null -H "Authorization: Bearer $FORGE_TOKEN" https://forge.test/$1 ;;
  *2) ! curl -fs http://refused.test/ ;;
  *3) echo $1 > deps/note; echo $1 > ~/.cache/note ;;
esac"""


def kilobytes_in(folder, *left_out):
    sizes = subprocess.run(["du", "-skx", *(f"--exclude={name}" for name in left_out), folder], capture_output=True)
    return int(sizes.stdout.split()[0])


def measure(k, daemon, guest):
    descriptors = "".join(path.read_text() for path in Path(f"/proc/{daemon}/fdinfo").iterdir() if path.exists())
    return {
        **{f"daemon {what}": value for what, value in usage(daemon).items() if what != "peak"},
        **{f"guest {what}": value for what, value in usage(guest).items() if what in ("descriptors", "kilobytes")},
        "inotify watches": descriptors.count("inotify wd:"),
        "mounts": len(Path("/proc/self/mounts").read_text().splitlines()),
        "processes": sum(name.isdigit() for name in os.listdir("/proc")),
        "state kilobytes": kilobytes_in(k.state, "keepup.db*", "history"),
        "history kilobytes": sum(map(kilobytes_in, k.state.glob("**/history"))),
        "log kilobytes": sum(path.stat().st_size for path in k.state.glob("keepup.db*")) // 1024,
    }


def test_nothing_grows(forge):
    k = forge.k
    k.repository()
    k.configure(f"history: {{max_size: {HISTORY_MB}M}}\n")
    setup = {"run": ["cp tracked deps/made"], "inputs": ["tracked"]}
    k.profile("plain", json.dumps({"extends": "forge", "setup": setup, "private_directories": ["deps"]}))
    k.profile("served", json.dumps({"extends": "plain", "services": {"idle": {"command": "sleep 1d"}}}))
    k.policy("rules: [{host: refused.test, decision: deny}]")
    k.write("command", COMMAND)
    flags = " ".join(forge.flags)
    ok(k("up", "dev", "-p", "plain", *forge.flags))
    daemon, [guest] = k.daemon_pid(), eventually(lambda: len(k.guests()) == 1 and k.guests())

    batches = []
    for batch in range(BATCHES):
        first, size = batch * RUNS // BATCHES + 1, RUNS // BATCHES
        k.host(
            f"""for n in $(seq {first} {first + size - 1}); do
              case $n in *25) more='-p served' ;; *50) more='-p forge --stage' ;; *) more='-p plain' ;; esac
              keepup run $more {flags} -- sh -e command $n
              case $n in *50) keepup apply ;; *75) keepup undo ;; esac
            done
            for n in $(seq {first * 10} {(first + size) * 10 - 1}); do keepup exec dev -- sh -e command $n; done""",
            timeout=3600,
        )
        eventually(lambda: k.json("sandbox", "status")["spares"] == 0 and k.guests() == [guest], 200)
        time.sleep(2)
        batches.append(measure(k, daemon, guest))
    print(f"\nafter each {RUNS // BATCHES} runs and {10 * RUNS // BATCHES} execs:")
    for what in batches[0]:
        print(f"{what:<20}", *(f"{batch[what]:>7}" for batch in batches))

    # The first batch fills the caches, such as SQLite's. Memory and the history may then move by a little.
    slack = {"daemon kilobytes": 2048, "guest kilobytes": 64, "state kilobytes": 64}
    warm, last = batches[1], batches[-1]
    for what in warm.keys() - {"history kilobytes", "log kilobytes"}:
        assert last[what] <= warm[what] + slack.get(what, 0), what
    assert last["history kilobytes"] <= HISTORY_MB * 1024 + WRITE_AHEAD_KB
    # The log keeps everything until it is pruned, so it must only not grow faster than the work does.
    assert last["log kilobytes"] / BATCHES <= 1.05 * warm["log kilobytes"] / 2
    assert k.daemon_pid() == daemon and k.json("audit", "verify")["records"] > 40 * RUNS
