"""Choosing a back end or a runtime, and the causes that are named when one cannot work."""

import json
import os
import re
import shutil
import subprocess
import threading

import pytest

from engine_proxy import serve_engine
from harness import eventually, finish, mounts_of, ok, refused
from terminal import Terminal


def test_process_is_chosen_and_never_fallen_back_to(k):
    no_engine = {"DOCKER_HOST": f"unix://{k.base}/absent.sock"}
    refused(k.ww("touch ran", env=no_engine), 125, "absent.sock", "--backend process")
    assert not k.exists("ran")
    ok(k.ww("touch ran", "--backend", "process", env=no_engine))
    refused(k.ww("true", "--backend", "process", "--image", "debian"), 125, "needs an engine")
    k.write(".keepup/profiles/theirs.yaml", "backend: process")
    refused(k.ww("true", "-p", "theirs"), 75, "backend:process")


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:1", "ssh://build.test"])
def test_a_remote_engine_needs_an_image(k, address):
    refused(k.ww("true", env={"DOCKER_HOST": address}), 125, address, "--image", "--backend process")
    ok(k.ww("true", "--backend", "process", env={"DOCKER_HOST": address}))


@pytest.mark.parametrize("source", [rb'[^"]*/work', rb'[^"]*/link'])
@pytest.mark.parametrize("seen", ["missing", "other"])
def test_an_engine_that_sees_other_files(k, servers, source, seen):
    k.folder(k.base / "other")
    env = serve_engine(
        servers,
        k,
        lambda head, body: (head, re.sub(rb'"Source":"%s"' % source, b'"Source":"%s"' % bytes(k.base / seen), body)),
    )
    refused(k.ww("true", env=env), 125, "cannot see this machine's files", "--backend process")


def test_a_socket_that_selinux_refuses(k, servers):
    # With no SELinux here, the guest is given a folder that it may not enter, and the engine is made to claim SELinux.
    closed = k.folder(k.base / "closed")
    closed.chmod(0o700)

    def rewrite(head, body):
        if b"/info " in head:
            return b'HTTP/1.0 200 OK\r\n\r\n{"SecurityOptions": ["name=selinux"]}'
        return head, re.sub(rb'"Source":"[^"]*/link"', b'"Source":"%s"' % bytes(closed), body)

    refused(k.ww("true", env=serve_engine(servers, k, rewrite)), 125, "SELinux", "--backend process")


def security_options(k, servers, of_engine):
    """What keepup asks for of an engine that lists these options of its own, and what `sandbox status` says."""
    asked = []

    def rewrite(head, body):
        if b"/info " in head:
            return b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps({"SecurityOptions": of_engine}).encode()
        if b"/containers/create" in head:
            asked.extend(json.loads(body)["HostConfig"]["SecurityOpt"])
        return head, body

    status = ok(k("sandbox", "status", env=serve_engine(servers, k, rewrite)))
    return [option.split("={")[0] for option in asked], status


@pytest.mark.parametrize(
    "of_engine, asked",
    [
        (["name=seccomp,profile=builtin"], ["seccomp"]),
        (["name=seccomp,profile=/etc/docker/strict.json", "name=selinux"], ["label=disable"]),
    ],
)
def test_selinux_labels_are_turned_off_and_an_engines_own_seccomp_profile_is_kept(k, servers, of_engine, asked):
    options, status = security_options(k, servers, of_engine)
    assert options == ["no-new-privileges", *asked]
    assert ("label=disable" in status) == ("name=selinux" in of_engine)


def test_an_engine_without_the_cpu_controller(k, servers):
    def rewrite(head, body):
        if re.search(rb'"NanoCpus":[1-9]', body):
            return b'HTTP/1.0 400 Bad\r\n\r\n{"message": "NanoCPUs can not be set, as your kernel does not support it"}'
        return head, body

    env = serve_engine(servers, k, rewrite)
    k.profile("slow", "limits: {cpus: 0.5}")
    refused(k.ww("true", "-p", "slow", env=env), 125, "slow.yaml:1", "did not apply limits.cpus")
    ok(k.ro("true", env=env))


def test_a_file_that_is_replaced_while_a_run_starts(k, servers):
    replacements = ["new\n"]

    def rewrite(head, body):
        if b"/start" in head and replacements:
            k.write(k.base / "next", replacements.pop()).rename(k.base / "shared")
        return head, body

    shared = k.write(k.base / "shared", "old\n")
    assert ok(k.ro(f"cat {shared}", "--readable", shared, env=serve_engine(servers, k, rewrite))) == "new\n"


def test_a_seccomp_listener_that_is_already_taken(k):
    # As WSL2's first process does in mirrored networking mode.
    k.write(
        "listen.py",
        """import ctypes, os, struct, subprocess, sys
libc, allow = ctypes.CDLL(None), ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))
libc.prctl(38, 1, 0, 0, 0)
seccomp = {"x86_64": 317, "aarch64": 277}[os.uname().machine]
assert libc.syscall(seccomp, 1, 8, struct.pack("HP", 1, ctypes.addressof(allow))) > 0
sys.exit(subprocess.call(sys.argv[1], shell=True))""",
    )
    k.profile("unwatched", "extends: workspace-write\nwatch_writes: false")
    script = """keepup run --backend process -- true; echo $?; keepup sandbox status --backend process >&2
                keepup run --backend process -p unwatched -- sh -c 'touch f; ! chmod g+s f && echo ran'"""
    result = k.complete(["python3", "listen.py", script])
    assert result.stdout == "125\nran\n" and result.stderr.count("WSL2") == 2
    refused(result, 0, "networkingMode=nat", "watch_writes: false")


def test_an_open_network_with_no_engine_is_not_the_hosts_loopback(k, servers):
    port, flags = servers.http(), ("--backend", "process", "--network", "open")
    assert ok(k.ww(f"curl -s files.test:{port}", *flags, "--add-host", "files.test:127.0.0.1")) == "served\n"
    assert k.ww(f"curl -s localhost:{port}", *flags).returncode == 7 and not k.pending()


def test_bubblewrap_that_may_not_make_namespaces(k):
    script = "echo 0 > /proc/sys/user/max_user_namespaces; setpriv --bounding-set -all --inh-caps -all sh -c"
    result = k.complete(
        ["unshare", "-Urm", "sh", "-c", f"{script} 'keepup run --backend process -- true; keepup daemon stop'"]
    )
    assert "bubblewrap could not make the sandbox" in result.stderr and "user namespaces" in result.stderr


def test_cgroups_are_removed_even_after_the_daemon_is_killed(root):
    def cgroups():
        """The tree is the whole machine's, so it also holds those of spares and of other tests."""
        used = tuple(root.used_ids())
        return {folder for folder, _, _ in os.walk("/sys/fs/cgroup") if "/keepup." in folder and folder.endswith(used)}

    before = cgroups()
    process = root.start_ready("echo ready; cat", "--backend", "process")
    assert cgroups() - before
    root.host(f"kill -9 {root.daemon_pid()}")
    assert finish(process).returncode == 125
    eventually(lambda: not root.guests())
    ok(root.ww("true", "--backend", "process"))
    eventually(lambda: cgroups() <= before)


@pytest.mark.skipif(not shutil.which("runsc"), reason="gVisor is not installed")
def test_gvisor_runs_what_it_can_and_refuses_the_rest(k):
    def profile(**more):
        k.profile("gvisor", json.dumps({"extends": "ci", "runtime": "runsc", "network": "none", **more}))

    profile()
    assert ok(k.ww("touch made; uname -r; ! touch /usr/made", "-p", "gvisor")) != k.host("uname -r")
    assert (k.workspace / "made").stat().st_uid == k.account.pw_uid
    gaps = " ".join(k.json("sandbox", "status", "-p", "gvisor")["unenforced"])
    for needs, named in (({"watch_writes": True}, "watch_writes"), ({"network": "gated"}, "gated")):
        profile(**needs)
        refused(k.ww("touch ran", "-p", "gvisor"), 125, named)
        assert named in gaps and not k.exists("ran")
    profile()
    terminal = Terminal(k, "run", "-p", "gvisor", "--", "tty")
    assert (terminal.status() == 125) == ("terminal" in gaps)


def test_on_process_the_mounts_are_closed_and_none_reaches_the_host(anyone):
    k = anyone
    # On a shared mount, as systemd makes them, whatever is mounted on a copy appears in the original too.
    subprocess.run(["mount", "--bind", "--make-shared", k.workspace, k.workspace], check=True)
    try:
        k.repository()
        k.write(".env", "TOKEN=made-up\n")
        before = mounts_of("self")
        running = k.start_ready("echo ready; cat; cat .env /proc/self/mounts", "--backend", "process")
        assert mounts_of("self") == before and k.read(".env") == "TOKEN=made-up\n"
        options = {line.split()[1]: line.split()[3].split(",") for line in ok(finish(running)).splitlines()}
        assert all(options[path][0] == "ro" for path in ("/", "/dev", "/usr", f"{k.workspace}/.git"))
        assert {"rw", "nosuid", "nodev"} <= set(options[str(k.workspace)])
        status = ok(k.ww("grep ^Cap /proc/self/status /proc/1/status", "--backend", "process"))
        assert {line.split()[-1] for line in status.splitlines()} == {"0" * 16}
    finally:
        k("daemon", "stop")
        subprocess.run(["umount", "--lazy", k.workspace], check=True)


def test_a_command_need_not_wait_for_the_engines_reply_to_the_start(k, servers):
    k.turn_spares_off()
    has_run = threading.Event()
    env = serve_engine(
        servers,
        k,
        lambda head, body: (head, body),
        lambda head: head if b" 204 " not in head or has_run.wait(60) else b"",
    )
    assert ok(k.ww("echo ran", env=env, timeout=30)) == "ran\n" and k.containers()
    has_run.set()
    eventually(lambda: not k.containers())


def test_a_mistake_is_reported_while_the_engine_is_still_silent(k, servers):
    reported = threading.Event()
    env = serve_engine(servers, k, lambda head, body: reported.wait(60) and (head, body))
    try:
        # The engine is given up on only after ten seconds.
        refused(k.ww("true", "--writable", "/missing", env=env, timeout=9), 125, "cannot mount /missing")
    finally:
        reported.set()
    ok(k.ww("true", env=env))
