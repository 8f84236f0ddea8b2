import fcntl
import hashlib
import os
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from agent_day import Claude, Codex
from clients import install_agents
from forge import Forge
from harness import BACKEND, ENGINE, REMOTE, ROOT, Project, docker, kubectl
from servers import Servers
from images import import_postgres, import_redis, import_toolbox, load_image


def pytest_addoption(parser):
    parser.addoption("--claims", type=Path, metavar="FOLDER", help="share the tests with the others given this folder")


def pytest_runtestloop(session):
    """With --claims, runs each test that no other worker has begun on this kind of engine."""
    claims = session.config.getoption("claims")
    if not claims or session.testsfailed:
        return None
    for item in session.items:
        try:
            (claims / hashlib.sha256(f"{ENGINE} {item.nodeid}".encode()).hexdigest()).touch(exist_ok=False)
        except FileExistsError:
            continue
        # The next test is not known yet, so only the session's fixtures are kept for it.
        item.ihook.pytest_runtest_protocol(item=item, nextitem=session)
    return True


@pytest.fixture(scope="session")
def programs():
    """The three programs, where an ordinary user can run them."""
    # The tests add a system layer to /etc, which is safe only on ci/with-engine's overlay.
    assert "KEEPUP_ENGINE_FOLDER" in os.environ, "these tests need a real, private engine: run them with ci/test"
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 16384), most_files))
    with tempfile.TemporaryDirectory(prefix="keepup-programs-") as folder:
        os.chmod(folder, 0o755)
        for name in ("keepup", "keepupd", "keepup-guest"):
            shutil.copy(ROOT / "build/bin" / name, folder)
        if "KEEPUP_TEST_DAEMON" in os.environ:
            shutil.copy(os.environ["KEEPUP_TEST_DAEMON"], folder)
        if REMOTE:
            import_toolbox()
        yield Path(folder)


@pytest.fixture(scope="session")
def packages(pytestconfig):
    """A folder with the archive and the .deb. Of several workers, the first makes them and the others copy them."""
    with tempfile.TemporaryDirectory(prefix="keepup-packages-") as folder:
        os.chmod(folder, 0o755)
        shared = (pytestconfig.getoption("claims") or Path(folder)).resolve()
        with open(shared / "packaging.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not any(shared.glob("*.deb")):
                command = ["cpack", "--config", ROOT / "build/CPackConfig.cmake"]
                subprocess.run(command, cwd=shared, check=True, timeout=600)
        for package in [] if any(Path(folder).glob("*.deb")) else shared.glob("keepup*"):
            shutil.copy(package, folder)
        yield Path(folder)


@pytest.fixture(scope="session")
def installed():
    """A folder for PATH with the real agents in it."""
    with tempfile.TemporaryDirectory(prefix="keepup-agents-") as folder:
        os.chmod(folder, 0o755)
        yield install_agents(Path(folder))
        subprocess.run(["umount", "--lazy", f"{folder}/lib/node_modules"], check=True)


@pytest.fixture(params=[Claude, Codex])
def agent(request, k, servers, installed):
    return request.param(k, servers, installed)


def project_of(user, programs):
    if user == "root" and ENGINE.endswith("-rootless"):
        pytest.skip("a rootless engine serves only its own user")
    project = Project(user, programs)
    yield project
    project.close()


@pytest.fixture
def k(programs):
    """A workspace, home and daemon of an ordinary user."""
    yield from project_of("tester", programs)


@pytest.fixture
def root(programs):
    yield from project_of("root", programs)


@pytest.fixture(params=["root", "tester"])
def anyone(request, programs):
    yield from project_of(request.param, programs)


@pytest.fixture
def servers():
    started = Servers()
    yield started
    started.close()


@pytest.fixture
def forge(k, servers):
    return Forge(k, servers)


@pytest.fixture
def system():
    folder = Path("/etc/keepup")
    (folder / "profiles").mkdir(parents=True)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def busybox(programs):
    """An image with its own PATH, a hostile entrypoint and a volume, and no libc."""
    if BACKEND == "process":
        pytest.skip("the process back end has no images")
    with tempfile.TemporaryDirectory() as folder:
        tools = Path(folder, "tools")
        tools.mkdir()
        shutil.copy("/bin/busybox", tools)
        for name in ("sh", "cat", "touch", "false", "id", "ls"):
            (tools / name).symlink_to("busybox")
        archive = subprocess.run(["tar", "-C", folder, "-c", "tools"], capture_output=True, check=True).stdout
    return load_image("tools:1", archive, {"Env": ["PATH=/tools"], "Entrypoint": ["false"], "Volumes": {"/data": {}}})


@pytest.fixture(scope="session")
def postgres(programs):
    return import_postgres()


@pytest.fixture(scope="session")
def redis(programs):
    return import_redis()


def engine_version():
    if BACKEND == "kubernetes":
        return kubectl("get", "nodes", "-o", "jsonpath={.items[0].status.nodeInfo.kubeletVersion}")
    return (
        subprocess.getoutput("bwrap --version")
        if BACKEND == "process"
        else docker("version", "-f", "{{.Server.Version}}")
    )


def pytest_terminal_summary(terminalreporter):
    if ENGINE:
        terminalreporter.write_line(f"engine: {engine_version().strip()}")
