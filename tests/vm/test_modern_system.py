"""Run by ci/vm, from an ordinary login on a system with systemd, cgroup v2 and AppArmor."""

import json
import os
import subprocess
from pathlib import Path

import pytest

RUNTIME = f"/run/user/{os.getuid()}"
ENGINES = {"docker": "/run/docker.sock", "podman": f"{RUNTIME}/podman/podman.sock", "process": "/nonexistent"}
HOGS = {
    "memory": ("64M", "512M", "exec python3 -c 'b\"x\" * (200 << 20)'", 137, "out of memory"),
    "pids": ("16", "100", "for n in $(seq 40); do sleep 20 & done", 2, "fork"),
}


def sh(script):
    return subprocess.run(["sh", "-ec", script], check=True, stdout=subprocess.PIPE, text=True, timeout=600).stdout


class User:
    def __init__(self, engine, folder):
        self.work, self.config = folder / "work", folder / "config/keepup"
        self.work.mkdir()
        (self.config / "profiles").mkdir(parents=True)
        if engine == "process":
            (self.config / "config.yaml").write_text("backend: process\n")
        self.env = os.environ | {
            "XDG_CONFIG_HOME": str(self.config.parent),
            "XDG_STATE_HOME": str(folder / "state"),
            "DOCKER_HOST": f"unix://{ENGINES[engine]}",
            "KEEPUP_ENGINE_TIMEOUT": "5m",
        }

    def __call__(self, *words):
        return subprocess.run(
            ["keepup", *words], cwd=self.work, env=self.env, capture_output=True, text=True, timeout=1200
        )

    def limited(self, limits, script):
        (self.config / "profiles/limited.yaml").write_text(json.dumps({"limits": limits}))
        return self("run", "-p", "limited", "--", "sh", "-ec", script)


def ok(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(params=ENGINES)
def k(request, tmp_path):
    sh("systemctl --user start podman.socket")
    user = User(request.param, tmp_path)
    yield user
    user("daemon", "stop")


def only(engine):
    return pytest.mark.parametrize("k", [engine], indirect=True)


def test_this_is_an_ordinary_login_on_a_modern_system():
    assert os.getuid() != 0
    assert Path("/proc/self/cgroup").read_text().startswith(f"0::/user.slice/user-{os.getuid()}.slice/session-")
    assert Path("/sys/module/apparmor/parameters/enabled").read_text() == "Y\n"


def test_sandbox_test_passes(k):
    checks = json.loads(ok(k("sandbox", "test", "--json")))["checks"]
    # Debian 13's kernel is too old for that one check, which says so.
    assert [check for check in checks if check["status"] != "pass" and "lacks Landlock 9" not in check["detail"]] == []


@pytest.mark.parametrize("limit", HOGS)
def test_a_limit_holds(k, limit):
    tight, roomy, hog, status, phrase = HOGS[limit]
    result = k.limited({limit: tight}, hog)
    assert (result.returncode, phrase in result.stderr) == (status, True), result.stderr
    ok(k.limited({limit: roomy}, hog))


def test_a_share_of_a_processor_holds(k):
    script = "timeout 2 sh -c 'while :; do :; done' || cat /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu.stat"
    report = dict(line.split() for line in ok(k.limited({"cpus": 0.5}, script)).splitlines())
    assert report["50000"] == "100000" and int(report["nr_throttled"]) > 0


def test_address_randomization_can_be_turned_off(k):
    assert ok(k("run", "--", "setarch", "-R", "cat", "/proc/self/personality")) == "00040000\n"


def test_a_reftable_repository(k):
    sh(f"cd {k.work}; git init -q --ref-format=reftable; git config user.name T; git config user.email t@t.invalid")
    script = "touch a; git add a; git commit -qm a; git switch -qc b; git worktree add -q w; git gc -q"
    result = k("run", "--", "sh", "-ec", script)
    assert (result.returncode, result.stderr) == (0, "")
    assert sh(f"git -C {k.work} log --format=%s b w --") == "a\n"


@only("process")
def test_the_apparmor_profile_lifts_the_restriction_on_bubblewrap(k):
    stock = "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict"
    own = "/usr/local/share/keepup/apparmor/keepup"
    sh(f"sudo apparmor_parser -r {stock}")
    try:
        result = k("run", "--", "true")
        assert result.returncode == 125 and own in result.stderr, result.stderr
        sh(f"sudo apparmor_parser -r {own}")
        ok(k("daemon", "stop"))
        ok(k("sandbox", "test"))
        ok(k.limited({"memory": "512M"}, "true"))
    finally:
        sh(f"sudo apparmor_parser -R {stock}; sudo apparmor_parser -R {own} || true")


@only("podman")
def test_a_docker_socket_that_is_closed_to_the_user_points_to_podmans(k):
    del k.env["DOCKER_HOST"]
    sh("sudo chgrp root /run/docker.sock")
    try:
        result = k("run", "--", "true")
        setting = f"DOCKER_HOST=unix://{ENGINES['podman']}"
        assert result.returncode == 125 and setting in result.stderr, result.stderr
        k.env.update([setting.split("=")])
        ok(k("run", "--", "true"))
    finally:
        sh("sudo chgrp docker /run/docker.sock")


# This comes last, since it takes the controller from the whole login, as systemd before 252 does.
@only("podman")
def test_a_built_in_profile_starts_without_the_cpu_controller(k):
    manager = f"user@{os.getuid()}.service"
    sh(f"sudo mkdir -p /run/systemd/system/{manager}.d")
    sh(f"printf '[Service]\\nDelegate=\\nDelegate=memory pids\\n' | sudo tee /run/systemd/system/{manager}.d/z.conf")
    sh(f"sudo systemctl daemon-reload; sudo systemctl restart {manager}; systemctl --user start podman.socket")
    controllers = Path(f"/sys/fs/cgroup/user.slice/user-{os.getuid()}.slice/{manager}/cgroup.controllers")
    assert "cpu" not in controllers.read_text().split()
    ok(k("run", "-p", "locked-down", "--", "true"))
    assert "limits.cpus 2 is not applied" in ok(k("sandbox", "status", "-p", "locked-down"))
    result = k.limited({"cpus": 0.5}, "true")
    assert result.returncode == 125 and "did not apply limits.cpus" in result.stderr, result.stderr
