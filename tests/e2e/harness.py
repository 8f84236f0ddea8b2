"""Runs keepup as a user would, in a scratch home."""

import contextlib
import http.client
import json
import os
import pwd
import re
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

ROOT = Path(__file__).resolve().parents[2]
PIPE = subprocess.PIPE
ENGINE = os.environ.get("KEEPUP_ENGINE", "")
BACKEND = {"none": "process", "kubernetes": "kubernetes"}.get(ENGINE, "docker")
# The engine cannot see the workspace, so sandboxes get a copy of it, and the toolbox image for their tools.
REMOTE = ENGINE.endswith(("-ssh", "-tls", "-blind", "kubernetes"))
ENGINE_FOLDER = Path(os.environ.get("KEEPUP_ENGINE_FOLDER", ""))
CLIENT_VARIABLES = ("DOCKER_HOST", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "KUBECONFIG")


def docker(*words, input=None):
    direct = ["env", "-u", "DOCKER_TLS_VERIFY", f"DOCKER_HOST=unix://{ENGINE_FOLDER}/docker.sock", "docker", *words]
    return subprocess.run(direct, input=input, capture_output=True, check=True, timeout=120).stdout.decode()


def kubectl(*words, input=None):
    """As the cluster's administrator."""
    command = ["kubectl", "--kubeconfig", ENGINE_FOLDER / "admin.yaml", *words]
    result = subprocess.run(command, input=input, capture_output=True, text=True, timeout=120)
    return ok(result)


def list_containers(**filters):
    """What `docker ps -aq` gives. Tests poll for it, and starting that program each time would take a processor."""
    with contextlib.closing(http.client.HTTPConnection("engine")) as engine:
        engine.sock = socket.socket(socket.AF_UNIX)
        engine.sock.settimeout(120)
        engine.sock.connect(f"{ENGINE_FOLDER}/docker.sock")
        engine.request("GET", "/containers/json?" + urlencode({"all": 1, "filters": json.dumps(filters)}))
        reply = engine.getresponse()
        assert reply.status == 200, reply.read()
        return [container["Id"] for container in json.load(reply)]


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def processes_with(text):
    return subprocess.run(["pgrep", "-f", text], capture_output=True, text=True).stdout.split()


def mounts_of(pid, file="mountinfo"):
    """Empty once the process is gone."""
    try:
        return Path(f"/proc/{pid}/{file}").read_text()
    except OSError:
        return ""


def usage(pid):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return {
        "descriptors": len(os.listdir(f"/proc/{pid}/fd")),
        "threads": int(status["Threads"]),
        "kilobytes": int(status["RssAnon"].split()[0]),
        "peak": int(status["VmHWM"].split()[0]),
    }


def finish(process):
    out, err = process.communicate(timeout=30)
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def ok(result):
    assert result.returncode == 0, result.stderr
    return result.stdout


def refused(result, status, *phrases):
    assert result.returncode == status, result.stderr
    for phrase in phrases:
        assert phrase in result.stderr, result.stderr


class Project:
    def __init__(self, user, programs, base=None):
        self.account = pwd.getpwnam(user)
        self.program = str(programs / "keepup")
        self.base = base or Path(tempfile.mkdtemp(prefix="keepup-e2e-"))
        self.own(self.base)
        self.home = self.folder(self.base / "home")
        self.workspace = self.folder(self.base / "work")
        self.config = self.home / ".config/keepup"
        self.state = self.home / ".local/state/keepup"
        path = os.environ["PATH"] if user == "root" else "/usr/local/bin:/usr/bin:/bin"
        self.env = {
            "PATH": f"{programs}:{path}",
            "HOME": str(self.home),
            **{name: os.environ[name] for name in CLIENT_VARIABLES if name in os.environ},
            "LANG": "C.UTF-8",
            "TERM": "xterm",
            "SHELL": "/bin/bash",
        }
        self.write(
            self.home / ".gitconfig",
            "[user]\nname = Test User\nemail = test@example.invalid\n" "[init]\ndefaultBranch = main\n",
        )
        self.folder(self.config)
        if BACKEND != "docker" or REMOTE:
            self.configure("")
        self.started = []

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
        self("daemon", "stop", cwd="/")
        diagnostics = "".join(path.read_text(errors="replace") for path in self.state.glob("daemon.log"))
        shutil.rmtree(self.base)
        assert "Sanitizer" not in diagnostics, diagnostics

    def own(self, path):
        os.lchown(path, self.account.pw_uid, self.account.pw_gid)

    def folder(self, path):
        path = self.base / "work" / path
        if not path.exists():
            self.folder(path.parent)
            path.mkdir()
            self.own(path)
        return path

    def write(self, path, content="content\n"):
        path = self.workspace / path
        self.folder(path.parent)
        # By its descriptor, since a command that waits for the file may remove it at once.
        with open(path, "wb") as file:
            os.fchown(file.fileno(), self.account.pw_uid, self.account.pw_gid)
            file.write(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, path):
        return (self.workspace / path).read_text()

    def exists(self, path):
        return os.path.lexists(self.workspace / path)

    def configure(self, text):
        image = "image: toolbox:test\n" if REMOTE else ""
        self.write(self.config / "config.yaml", f"backend: {BACKEND}\n{image}{text}")

    def turn_spares_off(self):
        self.configure("spares: 0\n")

    def profile(self, name, text):
        return self.write(self.config / "profiles" / f"{name}.yaml", text)

    def policy(self, text):
        return self.write(self.config / "policy.yaml", text)

    def spawn(self, argv, env=None, **options):
        options = {
            "cwd": self.workspace,
            "stdin": subprocess.DEVNULL,
            "stdout": PIPE,
            "stderr": PIPE,
            "text": True,
            **options,
        }
        process = subprocess.Popen(
            [str(word) for word in argv],
            env={**self.env, **(env or {})},
            extra_groups=[],
            user=self.account.pw_uid,
            group=self.account.pw_gid,
            start_new_session=True,
            **options,
        )
        self.started.append(process)
        return process

    def complete(self, argv, input=None, timeout=60, **options):
        process = self.spawn(argv, **({"stdin": PIPE} if input is not None else {}), **options)
        out, err = process.communicate(input, timeout=timeout)
        return subprocess.CompletedProcess(argv, process.returncode, out, err)

    def __call__(self, *words, **options):
        return self.complete([self.program, *words], **options)

    def start(self, *words, **options):
        return self.spawn([self.program, *words], **options)

    def host(self, script, **options):
        """Runs a script outside any sandbox. It must succeed."""
        return ok(self.complete(["bash", "-ec", script], **options))

    def ro(self, script, *flags, **options):
        return self("run", "-p", "locked-down", *flags, "--", "sh", "-ec", script, **options)

    def ww(self, script, *flags, **options):
        return self("run", *flags, "--", "sh", "-ec", script, **options)

    def start_ready(self, script, *flags, **options):
        """Starts a script that first prints "ready", and waits for that."""
        process = self.start("run", *flags, "--", "sh", "-c", script, stdin=PIPE, **options)
        assert process.stdout.readline() == "ready\n", process.stderr.read()
        return process

    def json(self, *words, **options):
        split = words.index("--") if "--" in words else len(words)
        return json.loads(ok(self(*words[:split], "--json", *words[split:], **options)))

    def records(self, event=None, **members):
        records = [json.loads(line) for line in ok(self("audit", "export")).splitlines()]
        return [record for record in records if event in (None, record["event"]) and members.items() <= record.items()]

    def trust(self, *flags):
        """The flags, and with them an answer for all that the workspace's files now ask."""
        return (*flags, "--trust", self.json("profile", "show", *flags)["trust"]["sha256"])

    def pending(self):
        return self.json("approvals", "list")

    def resolve(self, *flags):
        """Answers the one pending request, once there is one."""
        [request] = eventually(self.pending)
        ok(self("approvals", "resolve", request["short_id"], *flags))
        return request

    def repository(self):
        self.host("git init -q . && echo one > tracked && git add -A && git commit -qm first")

    def daemon_pid(self):
        def only_one():
            """A child of the daemon has the same command line until it calls exec."""
            pids = processes_with(f"keepupd {self.state} ")
            return len(pids) == 1 and int(pids[0])

        return eventually(only_one)

    def kill_daemon(self):
        """Returns once it has gone, since a client that came meanwhile would still find its socket."""
        with open(os.pidfd_open(self.daemon_pid()), "rb") as daemon:
            signal.pidfd_send_signal(daemon.fileno(), signal.SIGKILL)
            assert select.select([daemon], [], [], 20)[0]

    def used_ids(self):
        """The container ids of all sandboxes that were ever put to use. A waiting spare is not among them."""
        return {record["sandbox"]["container_id"] for record in self.records("start")}

    def pods(self):
        """Those that mount this workspace, in any namespace, spares included."""
        pods = json.loads(kubectl("get", "pods", "--all-namespaces", "-o", "json"))["items"]
        return [pod for pod in pods if f'"{self.workspace}"' in json.dumps(pod["spec"])]

    def containers(self, status=None):
        """The ids of the containers that mount this workspace, spares included."""
        return list_containers(volume=[str(self.workspace)], **({"status": [status]} if status else {}))

    def used_containers(self):
        return list(self.used_ids().intersection(self.containers()))

    def leftovers(self):
        """Every container but the spares that are running and waiting, so one that was only half made counts."""
        spares = set(self.containers("running")) - self.used_ids()
        return set(self.containers()) - spares

    def guests(self):
        """The process ids of the running guests that have this workspace, on any back end, spares included."""
        return [
            int(pid)
            for pid in processes_with("^/.keepup-guest( attached| await-link)?$")
            # A guest's own children have its command line, and only the guest is first in its namespace.
            if f" {self.workspace} " in mounts_of(pid) and re.search(r"NSpid:.*\t1\n", mounts_of(pid, "status"))
        ]

    def used_guests(self):
        """On every back end, a sandbox has a mount or a cgroup that is named after its id."""
        used = self.used_ids()
        return [pid for pid in self.guests() if any(one in mounts_of(pid) + mounts_of(pid, "cgroup") for one in used)]

    def await_spare(self):
        """For a test that is about to remove what a starting spare would make again."""
        eventually(lambda: set(self.guests()) - set(self.used_guests()))

    def enforces(self, limit, *flags):
        return not any(limit in gap for gap in self.json("sandbox", "status", *flags)["unenforced"])


def failed_checks(result):
    return {check["name"] for check in json.loads(result.stdout)["checks"] if check["status"] == "fail"}
