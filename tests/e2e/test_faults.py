"""Each engine call fails in turn, each program dies at each stage, and the disk fills. The promises hold every time."""

import contextlib
import itertools
import os
import re
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from engine_proxy import serve_engine
from harness import ROOT, docker, eventually, finish, ok, processes_with
from servers import read_head

ENGINE_CALLS = {
    "ping": rb"GET /_ping",
    "image": rb"GET \S+/images/",
    "create": rb"POST \S+/create\?name",
    "start": rb"POST \S+/start",
    "removal": rb"DELETE ",
}


@pytest.fixture(scope="module")
def bystander(busybox):
    """Someone else's container, labelled much like keepup's own."""
    container = docker("create", "--label", "keepup.state=other", "--label", "keepup.daemon=dead", busybox).strip()
    yield container
    docker("rm", container)


class Job:
    """A run with two actions that need a decision: its command, and a connection."""

    def __init__(self, k, servers, bystander):
        self.k, self.servers, self.bystander, self.port = k, servers, bystander, servers.http()
        self.attempts = itertools.count()
        k.repository()

    def start(self, *flags, pause="", **options):
        self.name = f"job{next(self.attempts)}"
        script = f"touch {self.name}; {pause} curl -sf {self.name}.test:{self.port}/{self.name}"
        flags = flags or ("--allow-host", f"{self.name}.test:{self.port}")
        self.process = self.k.start(
            "run", "--add-host", f"{self.name}.test:127.0.0.1", *flags, "--", "sh", "-ec", script, **options
        )
        return self.process

    def check(self, result, **options):
        k = self.k
        allowed = k.records("decision", decision="allow")
        connected = any(request.path == f"/{self.name}" for request in self.servers.requests)
        assert not k.exists(self.name) or any(
            one["kind"] == "command" and f"{self.name};" in one["target"] for one in allowed
        )
        assert not connected or any(one["target"] == f"{self.name}.test:{self.port}" for one in allowed)
        assert (
            (connected and result.stdout == "served\n")
            if result.returncode == 0
            else (result.returncode < 0 or result.stderr)
        )
        ok(k("audit", "verify"))
        assert ok(k.ww("echo next", **options)) == "next\n"
        eventually(lambda: not k.leftovers())
        assert self.bystander in docker("ps", "-aq", "--no-trunc")
        ok(k("daemon", "stop"))
        assert not k.containers()


@pytest.fixture
def job(root, servers, bystander):
    return Job(root, servers, bystander)


def ask_engine(head, body):
    with socket.socket(socket.AF_UNIX) as engine:
        engine.connect(os.environ["DOCKER_HOST"].removeprefix("unix://"))
        engine.sendall(head[:-2] + b"Connection: close\r\n\r\n" + body)
        return read_head(engine) + b"".join(iter(lambda: engine.recv(65536), b""))


def cut_short(head, body):
    reply = ask_engine(head, body)
    return reply[: len(reply) * 2 // 3]


FAULTS = {
    "refused": lambda head, body: b"",
    "500": lambda head, body: b'HTTP/1.0 500 Broken\r\n\r\n{"message": "it broke"}',
    "hung": lambda head, body: threading.Event().wait(30) or b"",
    "cut short": cut_short,
    "reply lost": lambda head, body: ask_engine(head, body) and b"",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_engine_call_fails_in_turn(job, servers, fault):
    # The calls are told apart by their number, which a spare's calls would shift.
    job.k.turn_spares_off()
    seen, statuses = [], []
    struck = threading.Event()

    def rewrite(head, body):
        seen.append(head)
        if len(seen) != doomed:
            return head, body
        struck.set()
        return FAULTS[fault](head, body)

    env = {**serve_engine(servers, job.k, rewrite), "KEEPUP_ENGINE_TIMEOUT": "900ms" if fault == "hung" else "1m"}
    for doomed in itertools.count(1):
        # Without its image, a run makes every call that it can.
        for image in docker("images", "-q", "keepup-host").split():
            docker("rmi", "-f", image)
        seen.clear()
        struck.clear()
        result = finish(job.start(env=env))
        # The sweep and the removal come after the caller has its answer.
        if not struck.wait(1):
            break
        statuses.append(result.returncode)
        job.check(result, env=env)
    assert set(statuses) == {0, 125} and len(statuses) >= 8 and result.returncode == 0


def restart_engine():
    pid = int(Path(os.environ["KEEPUP_ENGINE_FOLDER"], "pid").read_text())
    os.kill(pid, signal.SIGTERM)
    eventually(lambda: not Path(f"/proc/{pid}").exists(), 60)
    subprocess.run([ROOT / "ci/start-engine"], check=True, timeout=90)


def strike(job, victim):
    if victim == "engine":
        return restart_engine()
    pids = {"keepup": lambda: [job.process.pid], "keepupd": lambda: [job.k.daemon_pid()], "keepup-guest": job.k.guests}
    for pid in pids[victim]():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("victim", ["keepup", "keepupd", "keepup-guest", "engine"])
def test_a_death_at_each_stage(job, servers, victim):
    k, struck = job.k, threading.Event()

    def rewrite(head, body):
        if stage in ENGINE_CALLS and re.match(ENGINE_CALLS[stage], head) and not struck.is_set():
            reply = ask_engine(head, body)
            strike(job, victim)
            struck.set()
            return reply
        return head, body

    env = serve_engine(servers, k, rewrite)
    for stage in (*ENGINE_CALLS, "running", "held"):
        struck.clear()
        process = job.start(
            *(("--wait", "1m") if stage == "held" else ()), pause="sleep 7371;" * (stage == "running"), env=env
        )
        if stage in ("running", "held"):
            eventually(k.pending if stage == "held" else lambda: k.exists(job.name))
            strike(job, victim)
        else:
            assert struck.wait(60), stage
        result = finish(process)
        assert result.returncode != 0 or stage in ENGINE_CALLS
        eventually(lambda: not processes_with("^sleep 7371"))
        job.check(result, env=env)


def test_the_state_folders_disk_fills(job):
    k, statuses = job.k, set()
    disk = k.folder(k.state)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m,mode=700", "tmpfs", disk], check=True)
    try:
        for pages_left, in_mid_run in [(pages, False) for pages in range(0, 90, 6)] + [(0, True)]:
            if in_mid_run:
                process = job.start(pause="until [ -e go ]; do sleep 0.02; done;")
                eventually(lambda: k.exists(job.name))
            room = os.statvfs(disk)
            (disk / "filler").write_bytes(bytes((room.f_bavail - pages_left) * room.f_bsize))
            k.write("go" if in_mid_run else "wait")
            result = finish(process if in_mid_run else job.start())
            (disk / "filler").unlink()
            statuses.add(result.returncode)
            assert not in_mid_run or "could not be logged" in result.stderr
            job.check(result)
    finally:
        k("daemon", "stop")
        subprocess.run(["umount", "-l", disk], check=True)
    assert {0, 125} <= statuses
