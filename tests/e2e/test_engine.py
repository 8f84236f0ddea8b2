"""Finding the engine, getting images, and what happens when something dies."""

import base64
import hashlib
import json
import os
import re
import signal
import socket
import subprocess

import pytest

from engine_proxy import serve_engine
from harness import ROOT, docker, eventually, failed_checks, finish, ok, processes_with, refused
from servers import free_port


def test_an_image_keeps_its_path_but_not_its_entrypoint_or_volumes(anyone, busybox):
    assert ok(anyone.ww("echo $PATH; id -un; ! touch /data/x", "--image", busybox)).split() == [
        "/tools",
        anyone.account.pw_name,
    ]
    refused(anyone("run", "--image", busybox, "--", "gcc"), 127, "gcc", busybox)


@pytest.fixture
def registry(k, busybox):
    """A registry that wants a password and holds an image that the engine lacks."""
    address = f"127.0.0.1:{free_port()}"
    k.host(f"htpasswd -Bbc {k.base}/users user pass")
    config = k.write(
        k.base / "registry.yml",
        json.dumps(
            {
                "version": "0.1",
                "http": {"addr": address},
                "storage": {"filesystem": {"rootdirectory": f"{k.base}/store"}},
                "auth": {"htpasswd": {"realm": "test", "path": f"{k.base}/users"}},
            }
        ),
    )
    k.spawn(["docker-registry", "serve", config], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    eventually(lambda: socket.socket().connect_ex(("127.0.0.1", int(address.split(":")[1]))) == 0)
    login = {"auths": {address: {"auth": base64.b64encode(b"user:pass").decode()}}}
    k.write(k.base / "login/config.json", json.dumps(login))
    docker("tag", busybox, f"{address}/tools")
    docker("--config", str(k.base / "login"), "push", f"{address}/tools")
    docker("rmi", f"{address}/tools")
    return address


def test_an_image_is_pulled_with_credentials(k, registry):
    image = f"{registry}/tools"
    refused(k.ww("true", "--image", image), 125, "--image", image, "docker login")
    assert not k.containers()
    result = k.ww("echo pulled", "--image", image, env={"DOCKER_CONFIG": str(k.base / "login")})
    assert ok(result) == "pulled\n" and "Pulling from tools" in result.stderr
    assert k.ww("true", "--image", image).stderr == ""


def test_a_credential_helper_is_used_unless_it_is_in_the_workspace(k, registry):
    k.write(k.home / ".docker/config.json", json.dumps({"credHelpers": {registry: "test"}}))
    for folder, status in ((k.workspace, 125), (k.base / "helpers", 0)):
        k.write(folder / "docker-credential-test", '#!/bin/sh\necho \'{"Username":"user","Secret":"pass"}\'').chmod(
            0o755
        )
        result = k.ww("true", "--image", f"{registry}/tools", env={"PATH": f"{folder}:/usr/bin:/bin"})
        assert result.returncode == status, result.stderr


def test_an_image_is_built_from_a_profiles_dockerfile(k, busybox):
    k.profile("built", "extends: locked-down\ndockerfile: image/Dockerfile\n")
    folder = k.config / "profiles/image"
    dockerfile = k.write(folder / "Dockerfile", f"FROM {busybox}\nCOPY . /copied\n")
    k.write(folder / ".dockerignore", "*.log\n.dockerignore\nDockerfile\n")
    k.write(folder / "left.log")
    for name in ("first", "n" * 150):
        k.write(folder / name)
        listing = ok(k.ww("ls /copied", "-p", "built"))
        assert name in listing and "left.log" not in listing
    assert k.ww("true", "-p", "built").stderr == ""
    dockerfile.write_text(f'FROM {busybox}\nRUN ["false"]\n')
    refused(k.ww("true", "-p", "built"), 125, "could not build")


def test_a_dockerfile_that_needs_buildkit_is_built_by_the_engines_client(k, busybox):
    k.profile("built", "extends: locked-down\ndockerfile: image/Dockerfile\n")
    step = f'FROM {busybox}\nRUN --mount=type=cache,target=/cache ["touch", "/cache/a", "/made"]\n'
    dockerfile = k.write(k.config / "profiles/image/Dockerfile", step)
    # The workspace may not supply the client, which runs outside the fence.
    k.write("bin/docker", f"#!/bin/sh\n: > {k.base}/ran\n").chmod(0o755)
    no_client = {"PATH": str(k.workspace / "bin")}
    refused(k("run", "-p", "built", "--", "ls", "/made", env=no_client), 125, "RUN --mount", "BuildKit")
    assert not k.exists("../ran")
    # The distribution's client came with the engine, and with BuildKit.
    k.env["PATH"] = "/usr/bin:/bin"
    assert ok(k.ww("ls /made", "-p", "built")) == "/made\n"
    dockerfile.write_text(step + 'RUN ["false"]\n')
    refused(k.ww("true", "-p", "built"), 125, "could not build Dockerfile", "false")


def test_a_dockerfile_in_the_workspace_needs_trust_and_gets_no_hidden_file(k, busybox):
    k.profile("built", "extends: workspace-write\ndockerfile: Dockerfile\n")
    digest = hashlib.sha256(k.write("Dockerfile", f"FROM {busybox}\nCOPY . /copied\n").read_bytes()).hexdigest()
    k.write(".env")
    refused(k.ww("true", "-p", "built"), 75, digest)
    assert ok(k.ww("ls -A /copied", "-p", "built", "--trust", digest)) == "Dockerfile\n"


def test_a_missing_or_forbidden_engine_is_explained(k):
    refused(
        k.ro("true", env={"DOCKER_HOST": "unix:///no/engine.sock"}),
        125,
        "/no/engine.sock",
        "DOCKER_HOST",
        "start Docker",
    )
    closed = {"DOCKER_HOST": "tcp://127.0.0.1:1"}
    refused(k.ro("true", env=closed), 125, "tcp://127.0.0.1:1", "--image")
    refused(k.ro("true", "--image", "any", env=closed), 125, "tcp://127.0.0.1:1", "cannot reach")
    with socket.socket(socket.AF_UNIX) as forbidden:
        forbidden.bind(str(k.base / "root.sock"))
        forbidden.listen()
        refused(k.ro("true", env={"DOCKER_HOST": f"unix://{k.base}/root.sock"}), 125, "Permission denied", "group")
    assert not k.records()
    ok(k.ro("true"))


def test_the_selected_context_is_used(anyone):
    for name, address in (("good", anyone.env.pop("DOCKER_HOST")), ("dead", "unix:///no/engine.sock")):
        meta = anyone.home / ".docker/contexts/meta" / hashlib.sha256(name.encode()).hexdigest() / "meta.json"
        anyone.write(meta, json.dumps({"Endpoints": {"docker": {"Host": address}}}))
    anyone.write(anyone.home / ".docker/config.json", '{"currentContext": "good"}')
    ok(anyone.ro("true"))
    refused(anyone.ro("true", env={"DOCKER_CONTEXT": "dead"}), 125, "context 'dead'")
    refused(anyone.ro("true", env={"DOCKER_CONTEXT": "absent"}), 125, "context 'absent'")


def test_an_engine_that_refuses_old_api_versions(anyone, servers):
    def only_new(head, body):
        version = re.search(rb" /v1\.(\d+)/", head)
        if version and int(version[1]) < 44:
            return b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n"
        return re.sub(rb" /v1\.\d+/", b" /v1.41/", head), body

    env = serve_engine(servers, anyone, only_new, lambda head: re.sub(rb"Api-Version: \S+", b"API-VERSION: 1.52", head))
    assert ok(anyone.ro("echo ran", env=env)) == "ran\n"


def test_a_limit_that_the_engine_drops_is_not_silent(k, servers):
    env = serve_engine(servers, k, lambda head, body: (head, re.sub(rb'"(Memory|MemorySwap)":\d+', rb'"\1":0', body)))
    refused(k.ww("touch ran", "--memory", "64M", env=env), 125, "--memory", "did not apply")
    assert not k.exists("ran")
    ok(k.ww("true", env=env))
    assert k.records("start")[-1]["unenforced"] == ["limits.memory"]
    assert "limits.memory 8G is not applied" in ok(k("sandbox", "status", env=env))


def test_a_dead_daemon_is_a_failure_and_the_next_run_cleans_up(anyone, busybox):
    bystander = docker("create", busybox, "sh").strip()
    process = anyone.start_ready("echo ready; sleep 4713")
    os.kill(anyone.daemon_pid(), signal.SIGKILL)
    refused(finish(process), 125, "keepupd went away")
    eventually(lambda: not processes_with("^sleep 4713"))
    for run in [anyone.start("run", "--", "true") for _ in range(4)]:
        ok(finish(run))
    eventually(lambda: not anyone.leftovers())
    docker("rm", "-v", bystander)
    ok(anyone("audit", "verify"))


def test_a_killed_container_is_a_failure(anyone):
    process = anyone.start_ready("echo ready; sleep 60")
    docker("kill", *anyone.used_containers())
    refused(finish(process), 125, "container was stopped")


def test_an_engine_that_stops_in_mid_run_is_a_failure(root):
    script = """mkfifo ready; keepup run -- sh -c 'echo > ready; sleep 60' & read < ready
                kill $(cat $KEEPUP_ENGINE_FOLDER/pid); wait $!"""
    refused(root.complete([ROOT / "ci/with-engine", "bash", "-c", script]), 125, "engine went away")


def test_each_ci_job_has_its_own_daemon(k):
    first = k.start_ready("echo ready; cat", env={"CI_JOB_ID": "1"})
    ok(k.ro("true", env={"CI_JOB_ID": "2"}))
    ok(k("daemon", "stop", env={"CI_JOB_ID": "2"}))
    ok(finish(first))
    ok(k("daemon", "stop", env={"CI_JOB_ID": "1"}))


def test_the_container_is_hardened(k):
    process = k.start_ready("echo ready; cat")
    [settings] = json.loads(docker("inspect", *k.used_containers()))
    ok(finish(process))
    host = settings["HostConfig"]
    assert host["ReadonlyRootfs"] and host["CapDrop"] == ["ALL"] and host["NetworkMode"] == "none"
    assert host["PidsLimit"] == 4096 and host["Memory"] == host["MemorySwap"] == 8 << 30


def test_an_open_network_has_no_gate_but_not_the_hosts_loopback(k, servers):
    gateway = json.loads(docker("network", "inspect", "bridge"))[0]["IPAM"]["Config"][0]["Subnet"].replace(
        ".0/16", ".1"
    )
    port, private = servers.http(address=(gateway, 0)), servers.http()
    flags = ("--add-host", f"files.test:{gateway}")
    assert (
        ok(k.ww(f"curl -s files.test:{port}; ! curl -s localhost:{private}", "--network", "open", *flags)) == "served\n"
    )
    assert k.ww(f"curl -s files.test:{port}", "--network", "none", *flags).returncode == 7


def test_sandbox_test_fails_when_the_engine_weakens_the_fence(k, servers):
    def weaken(head, body):
        return head, body.replace(b'"ReadOnly":true', b'"ReadOnly":false')

    result = k("sandbox", "test", "-p", "locked-down", "--json", env=serve_engine(servers, k, weaken))
    assert result.returncode == 1
    assert {"the workspace cannot be written", "git hooks cannot be planted"} <= failed_checks(result)


def test_killing_keepup_stops_the_command_and_leaves_nothing(anyone):
    process = anyone.start_ready("setsid sleep 4712 & echo ready; sleep 4712")
    [first] = anyone.used_containers()
    process.kill()
    eventually(lambda: not processes_with("^sleep 4712"))
    for run in [anyone.start("run", "--", "echo", "ran") for _ in range(4)]:
        assert ok(finish(run)) == "ran\n"
    eventually(lambda: first not in anyone.containers())
