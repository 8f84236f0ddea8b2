"""The engine over tcp://, through a relay that sees each byte and can fail. ci/engines tries every way in full."""

import contextlib
import hashlib
import json
import random
import select
import shutil
import socket

import pytest

from harness import ENGINE_FOLDER, ROOT, docker, eventually, finish, ok, processes_with, refused
from images import import_busybox


class Wire:
    def __init__(self, servers):
        self.sent = bytearray()
        self.most_received = float("inf")
        self.is_silent = False
        self.url = f"tcp://127.0.0.1:{servers.tcp(self.relay)}"

    def relay(self, client):
        with socket.socket(socket.AF_UNIX) as engine:
            engine.connect(f"{ENGINE_FOLDER}/docker.sock")
            received = 0
            while received < self.most_received:
                for source in select.select([client, engine], [], [])[0]:
                    if not (data := source.recv(65536)):
                        return
                    if source is client:
                        self.sent += data
                    else:
                        received += len(data)
                    if not self.is_silent:
                        (engine if source is client else client).sendall(data)


@pytest.fixture(scope="session")
def small_image(programs):
    return import_busybox("small:test")


@pytest.fixture
def wire(k, servers, small_image):
    made = Wire(servers)
    k.env["DOCKER_HOST"] = made.url
    k.configure(f"image: {small_image}\nspares: 0\n")
    yield made
    made.is_silent = False
    k("daemon", "stop")


def test_a_run_with_the_gate_and_a_second_that_sends_only_what_has_changed(k, wire, servers):
    port = servers.http()
    for number in range(20):
        k.write(f"data/{number}", random.Random(number).randbytes(200_000))
    k.write(".env", "KEY=made-up-secret\n")
    script = f"wget -q -O fetched files.test:{port}; ! wget -q other.test:{port}; cat; rm data/0"
    result = k.ww(script, "--add-host", "files.test:127.0.0.1", "--allow-host", f"files.test:{port}", input="typed\n")
    assert ok(result) == "typed\n" and "other.test" in result.stderr and k.read("fetched") == "served\n"
    assert k.records("start")[0]["sandbox"]["engine"] == wire.url and b"made-up-secret" not in wire.sent

    first = len(wire.sent)
    ok(k("daemon", "stop"))
    k.host("touch data/*; mv data/1 data/moved; echo more >> data/2")
    assert ok(k.ww("sha1sum data/*")) == k.host("LC_ALL=C sha1sum data/*")
    assert first > 4_000_000 and 200_000 < len(wire.sent) - first < 400_000
    ok(k("undo"))
    assert k.exists("data/0") and not k.exists("fetched")


def test_a_link_that_is_cut_while_changes_come_back_applies_none(k, wire):
    wire.most_received = 3_000_000
    refused(k.ww("touch a; head -c 20000000 /dev/zero > b; touch c"), 125, "not brought back", "link")
    assert k.host("ls") == "" and k.json("history") == []
    refused(k.ro("head -c 20000000 /dev/zero"), 125, "link")
    ok(k.ww("touch a"))
    assert k.exists("a")


def test_a_link_that_falls_silent(k, wire):
    run = k.start_ready("touch made; echo ready; sleep 60", env={"KEEPUP_ENGINE_TIMEOUT": "7s"})
    wire.is_silent = True
    refused(finish(run), 125, "nothing has come over its link for 7s")
    assert not k.exists("made")


def test_after_a_crash_nothing_runs_and_the_next_run_clears_up(k, wire):
    run = k.start_ready("echo ready; exec sleep 7363")
    [container] = k.containers()
    volumes = {
        mount["Name"]
        for mount in json.loads(docker("inspect", container))[0]["Mounts"]
        if "-files-" in mount.get("Name", "")
    }
    k.kill_daemon()
    assert finish(run).returncode == 125 and volumes
    eventually(lambda: not processes_with("^sleep 7363"))
    ok(k.ww("true"))
    eventually(lambda: not k.containers() and not volumes & set(docker("volume", "ls", "-q").split()))


def test_a_context_and_addresses_that_are_wrong(k, wire):
    folder = k.home / ".docker/contexts/meta" / hashlib.sha256(b"far").hexdigest()
    k.write(folder / "meta.json", json.dumps({"Name": "far", "Endpoints": {"docker": {"Host": wire.url}}}))
    assert (
        k.json("sandbox", "status", env={"DOCKER_HOST": "", "DOCKER_CONTEXT": "far"})["engine"]["address"] == wire.url
    )
    refused(k.ww("true", "--image", "host"), 125, "the host's toolchain", wire.url, "--image")
    refused(k.ww("true", env={"DOCKER_TLS_VERIFY": "1"}), 125, "cannot reach", "DOCKER_TLS_VERIFY")
    refused(k.ww("true", env={"DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": "certs"}), 125, "in the workspace")
    with contextlib.closing(socket.socket()) as closed:
        closed.bind(("127.0.0.1", 0))
        refused(
            k.ww("true", env={"DOCKER_HOST": "ssh://127.0.0.1:%d" % closed.getsockname()[1]}), 125, "Connection refused"
        )


@pytest.mark.parametrize("lie", ["dots", "absolute", "link", "device", "huge", "twice", "root", "setuid"])
def test_a_guest_that_lies_about_its_changes(k, programs, wire, lie):
    folder = shutil.copytree(programs, k.base / "programs")
    shutil.copy(ROOT / "build/bin/keepup-lying-guest", folder / "keepup-guest")
    k.program = str(folder / "keepup")
    result = k("run", "--", "true", lie)
    if lie == "setuid":
        assert ok(result) == "" and k.exists("honest") and (k.workspace / "setuid").stat().st_mode & 0o7777 == 0o755
    else:
        refused(result, 125, "not brought back", "more than" if lie == "huge" else "it named")
        assert k.host("ls -A") == "" and not k.exists("../outside")
