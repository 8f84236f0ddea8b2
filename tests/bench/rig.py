"""A scratch home to measure in, and the timing and printing that every section shares."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
KEEPUP = str(BUILD / "bin/keepup")
DOCKER = shutil.which("docker") or "/usr/bin/docker"
HELPER = str(BUILD / "bin/keepup-bench-helper")

Measure = Callable[[], float]


class Rig:
    """One home, with its own daemon and log, and a git workspace."""

    def __init__(self, folder: Path) -> None:
        self.home = folder / "home"
        self.workspace = folder / "work"
        self.profiles = self.home / ".config/keepup/profiles"
        self.state = self.home / ".local/state/keepup"
        self.profiles.mkdir(parents=True)
        self.workspace.mkdir()
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "DOCKER_HOST": os.environ["DOCKER_HOST"]}
        self.output("git", "init", "-q")

    def output(self, *argv: str) -> str:
        done = subprocess.run(
            argv,
            cwd=self.workspace,
            env=self.env,
            stdin=subprocess.DEVNULL,
            text=True,
            capture_output=True,
            timeout=900,
        )
        if done.returncode != 0:
            raise RuntimeError(f"{' '.join(argv)} failed: {done.stderr}")
        return done.stdout

    def start(self, *argv: str) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            argv,
            cwd=self.workspace,
            env=self.env,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def seconds(self, *argv: str, stdin: str = os.devnull) -> float:
        """From spawn to exit, with no terminal. argv[0] is a path."""
        return self.side_by_side(1, *argv, stdin=stdin)

    def side_by_side(self, count: int, *argv: str, stdin: str = os.devnull) -> float:
        """Starts the command that many times at once. Gives the seconds until the last has ended."""
        os.chdir(self.workspace)
        quiet = [(os.POSIX_SPAWN_OPEN, number, os.devnull if number else stdin, os.O_RDWR, 0) for number in range(3)]
        start = time.perf_counter()
        started = [os.posix_spawn(argv[0], argv, self.env, file_actions=quiet, setsid=True) for _ in range(count)]
        status = max(os.waitpid(pid, 0)[1] for pid in started)
        elapsed = time.perf_counter() - start
        if status != 0:
            raise RuntimeError(f"{' '.join(argv)} failed with wait status {status}")
        return elapsed

    def in_turn(self, count: int, *argv: str) -> float:
        """The seconds that it takes to run the command that many times, one after another."""
        return sum(self.seconds(*argv) for _ in range(count))

    def timer(self, *argv: str) -> Measure:
        return lambda: self.seconds(*argv)

    def stop(self) -> None:
        self.output(KEEPUP, "daemon", "stop")

    def daemon_pid(self) -> str:
        return self.output("pgrep", "-f", f"keepupd {self.state} ").strip()


def resident_mb(pid: str, figure: str = "VmRSS") -> float:
    line = next(line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.startswith(figure))
    return int(line.split()[1]) * 1024 / 1e6


def first_line(process: "subprocess.Popen[str]") -> str:
    assert process.stdout is not None
    return process.stdout.readline().strip()


def interleave(title: str, measures: Mapping[str, Measure], rounds: int, pause: float = 0) -> dict[str, float]:
    """Takes turns, after one round that is not counted. Prints each median and 95th percentile; gives the medians."""
    samples: dict[str, list[float]] = {name: [] for name in measures}
    for _ in range(rounds + 1):
        for name, measure in measures.items():
            time.sleep(pause)
            samples[name].append(measure())
    print(f"\n{title} ({rounds} rounds)")
    for name, values in samples.items():
        print(
            f"  {name:<44} median {median(values[1:]) * 1e3:10.2f} ms   p95 {percentile_95(values[1:]) * 1e3:10.2f} ms"
        )
    return {name: median(values[1:]) for name, values in samples.items()}


def median(values: Sequence[float]) -> float:
    return statistics.median(values)


def percentile_95(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def report(what: str, value: float, most: float | None = None, aim: float | None = None) -> None:
    """A figure, and whether it is within what it must reach and what it aims for."""
    verdicts = [
        f"{label} {bound:.3g}: {'met' if value <= bound else 'MISSED'}"
        for label, bound in (("must be at most", most), ("aim", aim))
        if bound is not None
    ]
    print(f"  {what:<60} {value:8.3f}   {'; '.join(verdicts)}", flush=True)
