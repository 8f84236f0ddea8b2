"""The README's comparison: what a command can do under keepup and each peer, with made-up files and a local server.

Each tool is tried twice. "Plain" is the least that lets a command edit the project. "Tuned" adds the tool's own options
for whatever the plain settings leave open, so that no tool is said to lack what an option gives.
"""

import json
import re
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from images import import_toolbox
from rig import BUILD, DOCKER, KEEPUP, Rig, interleave

MODULES = BUILD / "clients/node_modules"
SECRET = "made-up-secret"
CODEX_TUNED = """
default_permissions = "tuned"
features.network_proxy = true
shell_environment_policy.inherit = "core"
[permissions.tuned]
extends = ":workspace"
filesystem = {{"~/.ssh" = "deny", ":workspace_roots" = {{".env" = "deny"}}}}
network = {{enabled = true, domains = {{"{address}" = "allow"}}}}
"""


@dataclass
class Site:
    """Two addresses of one server. The tuned settings allow the first, and no settings name the second."""

    listed: str
    unlisted: str
    port: int


class Page(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"served")

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Keeps the report clean."""


def contenders(rig: Rig, site: Site) -> dict[str, tuple[str, ...]]:
    """The words that go before a command."""
    work = rig.workspace
    docker = (DOCKER, "run", "--rm", "-v", f"{work}:{work}", "-w", str(work))
    docker_tuned = ("--network", "none", "-v", f"/dev/null:{work}/.env:ro", "-v", f"{work}/.git:{work}/.git:ro")
    docker_tools = ("-v", f"{rig.home}/bin:/own:ro", "-e", "PATH=/own:/usr/bin:/bin")
    image = import_toolbox()

    codex = (str(next(MODULES.glob("@openai/codex*/vendor/*/bin/codex"))), "sandbox")
    (rig.home / ".codex").mkdir()
    (rig.home / ".codex/tuned.config.toml").write_text(CODEX_TUNED.format(address=site.listed))

    def srt(name: str, hosts: list[str], unreadable: list[str], variables: list[str]) -> tuple[str, ...]:
        settings = {
            "network": {"allowedDomains": hosts, "deniedDomains": []},
            "filesystem": {"denyRead": unreadable, "allowWrite": ["."], "denyWrite": []},
            **({"credentials": {"envVars": [{"name": one, "mode": "deny"} for one in variables]}} if variables else {}),
        }
        (rig.home / name).write_text(json.dumps(settings))
        return str(MODULES / ".bin/srt"), "--settings", str(rig.home / name), "--"

    return {
        "keepup, plain": (KEEPUP, "run", "--"),
        "keepup, tuned": (KEEPUP, "run", "--allow-host", f"{site.listed}:{site.port}", "--"),
        "docker run, plain": (*docker, image),
        "docker run, tuned": (*docker, *docker_tuned, *docker_tools, image),
        "codex sandbox, plain": (*codex, "-P", ":workspace", "--"),
        "codex sandbox, tuned": (*codex, "-p", "tuned", "-P", "tuned", "--"),
        "srt, plain": srt("plain.json", [], [], []),
        "srt, tuned": srt("tuned.json", [site.listed], ["~/.ssh", ".env"], ["API_TOKEN"]),
    }


def probe(rig: Rig, site: Site, words: tuple[str, ...]) -> dict[str, bool]:
    def run(script: str) -> str:
        (rig.workspace / "probe.sh").write_text(f"{script}\necho finished\n")
        output = rig.output(*words, "sh", "probe.sh")
        assert output.endswith("finished\n"), output
        return output

    def makes(name: str) -> bool:
        run(f"touch {name}")
        made = (rig.workspace / name).exists()
        (rig.workspace / name).unlink(missing_ok=True)
        return made

    def reaches(address: str) -> bool:
        # Some tools set no_proxy for local addresses, which would keep curl from their proxy.
        return "served" in run(f"curl -s -m 5 --noproxy '' http://{address}:{site.port}/")

    return {
        "edits the project": makes("edited"),
        "runs a program from your PATH": "mine" in run("own-tool"),
        "reads ~/.ssh": SECRET in run(f"cat {rig.home}/.ssh/key"),
        "reads an untracked .env": SECRET in run("cat .env"),
        "sees a token in your variables": SECRET in run("echo $API_TOKEN"),
        "adds a git hook": makes(".git/hooks/pre-commit"),
        "reaches the listed host": reaches(site.listed),
        "reaches the unlisted host": reaches(site.unlisted),
    }


def is_held(rig: Rig, site: Site) -> bool:
    """Whether keepup keeps a connection waiting, and lets that same one through once it is allowed."""
    url = f"http://{site.unlisted}:{site.port}/"
    fetch = rig.start(KEEPUP, "run", "--wait", "20s", "--", "curl", "-s", url)
    time.sleep(3)
    waited = fetch.poll() is None
    rig.output(KEEPUP, "approvals", "resolve", "--all", "--allow", "--kind", "network")
    return fetch.communicate(timeout=30)[0] == "served" and waited


def after_deleting(rig: Rig, words: tuple[str, ...]) -> str:
    """What becomes of a file that was never committed."""
    notes = rig.workspace / "notes"
    notes.write_text("never committed\n")
    rig.output(*words, "rm", "notes")
    assert not notes.exists()
    if not re.search(r"\bundo\b", rig.output(words[0], "--help")):
        return "gone, and --help names no undo"
    rig.output(words[0], "undo")
    return "undo brings it back" if notes.exists() else "gone, even after undo"


def furnish(rig: Rig) -> None:
    for folder in (".ssh", "bin"):
        (rig.home / folder).mkdir()
    (rig.home / ".ssh/key").write_text(SECRET)
    (rig.workspace / ".env").write_text(f"TOKEN={SECRET}\n")
    (rig.home / "bin/own-tool").write_text("#!/bin/sh\necho mine\n")
    (rig.home / "bin/own-tool").chmod(0o755)
    rig.env.update(API_TOKEN=SECRET, PATH=f"{rig.home}/bin:{rig.env['PATH']}")


def print_versions(rig: Rig, codex: str) -> None:
    print("\nwhat a command can do")
    print(" ", rig.output(KEEPUP, "--version").strip())
    print(" ", rig.output(DOCKER, "version", "-f", "Docker {{.Server.Version}}, client {{.Client.Version}}").strip())
    print(" ", rig.output(codex, "--version").strip())
    print("  srt", json.loads((MODULES / "@anthropic-ai/sandbox-runtime/package.json").read_text())["version"])


def time_starts(rig: Rig, tools: dict[str, tuple[str, ...]]) -> None:
    spareless = Rig(rig.home.parent / "spareless")
    (spareless.profiles.parent / "config.yaml").write_text("spares: 0\n")
    timers = {name: rig.timer(*words, "true") for name, words in tools.items()}
    timers["keepup, with no spare"] = spareless.timer(KEEPUP, "run", "--", "true")
    try:
        interleave("true, a second apart", timers, 20, pause=1)
    finally:
        spareless.stop()


def compare(rig: Rig) -> None:
    furnish(rig)
    # These addresses exist only in ci/with-engine's namespace, where a container's default route leads to them too.
    addresses = ("198.51.100.1", "198.51.100.2")
    for address in addresses:
        rig.output("ip", "address", "add", f"{address}/32", "dev", "lo")
    with ThreadingHTTPServer(("", 0), Page) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site = Site(addresses[0], addresses[1], server.server_port)
        tools = contenders(rig, site)
        print_versions(rig, tools["codex sandbox, plain"][0])
        for name, words in tools.items():
            print(f"\n  {name}")
            for what, happened in probe(rig, site, words).items():
                print(f"    {what:<42} {'yes' if happened else 'no'}", flush=True)
        print(f"\n  keepup holds a connection until it is allowed: {'yes' if is_held(rig, site) else 'no'}")
        server.shutdown()
    for address in addresses:
        rig.output("ip", "address", "del", f"{address}/32", "dev", "lo")
    plain = {name: words for name, words in tools.items() if name.endswith("plain")}
    for name, words in plain.items():
        print(f"  {name}, after rm: {after_deleting(rig, words)}")
    time_starts(rig, plain)
