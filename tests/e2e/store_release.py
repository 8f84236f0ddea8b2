"""Makes tests/fixtures/VERSION by using this build as a person would. ci/store-release runs it.

When a release stores something new, use that here, and open it in test_releases.py. Every key is made up.
"""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys

from forge import ADDRESS, Forge
from harness import ROOT, eventually, finish, ok, refused
from releases import FIXTURES, PLACE, own_settings, project_at_the_fixed_place
from servers import Servers
from team import Team

MODEL_PORT = 18080
# With any other `keep`, the steps would expire one day and the tests would fail.
CONFIG = "spares: 0\nhistory: {keep: none, max_size: 1G, max_file: 10M}\n"
POLICY = """\
defaults: {request: ask, push: ask, sign: ask}
rules:
  - {id: ask-before-push, command: git push, decision: ask}
  - {id: open-issues, request: POST forge.test/issues, decision: allow}
  - {id: no-admin, request: "* forge.test/admin", decision: deny}
  - {id: own-branches, push: refs/heads/agent/*, decision: allow}
  - {id: not-main, push: refs/heads/main, decision: deny}
  - {id: signed-commits, sign: commit, decision: allow}
  - {id: no-deploy, tool: deploy, decision: deny}
"""
PROFILES = {
    "deps": """\
extends: workspace-write
network: {allowed_domains: [docs.test]}
caches: true
limits: {cache: 1G}
""",
    "model": f"""\
extends: ci
routes:
  model:
    upstream: http://127.0.0.1:{MODEL_PORT}/v1
    secret: MODEL_KEY
    base_url_env: MODEL_URL
    prices: {{input: 3, cached_input: 0.3, output: 15}}
""",
    "suite": """\
extends: locked-down
setup: {run: [cp tracked vendor/copy], inputs: [tracked]}
private_directories: [vendor]
env: {files: [settings.env]}
services:
  web: {command: "echo serving; exec busybox httpd -f -p 8000", ports: [8000], timeout: 20s}
""",
    "staged": "extends: workspace-write\nstage: true\nhistory: true\n",
    "signing": "extends: workspace-write\nssh_agent: true\n",
    "cluster": "extends: ci\nbackend: kubernetes\nimage: tools:1\nkubernetes: {namespace: sandboxes, deadline: 2h}\n",
}
RECIPE = "command: [sh, -c, 'echo visit >> ~/.helper/visits; wc -l < ~/.helper/visits']\nfolders: [{path: .helper}]\n"


def configure(k):
    k.write(k.config / "config.yaml", CONFIG)
    k.policy(POLICY)
    for name, text in PROFILES.items():
        k.profile(name, text)
    k.write(k.config / "agents/helper.yaml", RECIPE)
    k.write("settings.env", "COLOUR=green\n")
    k.write("notes", "one\ntwo\nthree\n")
    k.write("tool", "#!/bin/sh\n").chmod(0o755)
    # Git's sample hooks would be most of the archive.
    k.env["GIT_TEMPLATE_DIR"] = ""


def sign_profiles(k, team):
    for model in ("m0", "m1"):
        team.release(f"extends: read-only\nmodel: {model}\nhistory: true\n")
    refused(team("member", "publish"), 77)


def answer_requests(k, servers):
    port = servers.http(address=("127.0.0.1", MODEL_PORT + 1))
    hosts = "one.test two.test three.test waiting.test waiting.test"
    k.ww(f"for host in {hosts}; do curl -s $host || true; done")
    for host, flag in (("one", "--allow"), ("two", "--deny"), ("three", "--allow")):
        ok(k("approvals", "resolve", f"keepup:network:{host}.test:80", flag, "--scope", "project", "--reason", "why"))
    ok(k("approvals", "revoke", "keepup:network:three.test:80"))
    ok(k.ww(f"curl -s files.test:{port}", "--add-host=files.test:127.0.0.1", f"--allow-host=files.test:{port}"))
    call = {"cwd": str(k.workspace), "hook_event_name": "PreToolUse", "tool_name": "deploy", "tool_input": {"to": "a"}}
    ok(k("hook", input=json.dumps(call)))


def use_logins(k, servers):
    forge = Forge(k, servers)
    forge.flags = [f"--add-host=forge.test:{ADDRESS}"]
    k.host(f"git clone -q --bare . {forge.folder}/app.git; git remote add origin https://forge.test/app.git")
    requests = "code -d x https://forge.test/issues; code -X PATCH https://forge.test/admin"
    assert ok(forge.run(requests)) == "200\n403\n"
    push = ("run", "-p", "forge", *forge.flags, "--", "git", "push", "origin", "HEAD:agent/work")
    refused(k(*push), 75)
    ok(k("approvals", "resolve", "--all", "--kind", "command", "--allow"))
    ok(k(*push))
    del k.env["SSL_CERT_FILE"]

    usage = b'{"usage": {"input_tokens": 10, "cache_read_input_tokens": 1000, "output_tokens": 5}}'
    servers.http(lambda request: (200, {}, [usage]), ("127.0.0.1", MODEL_PORT))
    ok(k.ww("curl -s -d '{}' $MODEL_URL/messages", "-p", "model", env={"MODEL_KEY": "made-up-key"}))

    agent = {"SSH_AUTH_SOCK": str(k.base / "agent")}
    k.spawn(["ssh-agent", "-D", "-a", k.base / "agent"])
    eventually((k.base / "agent").exists)
    k.host("ssh-keygen -qt ed25519 -N '' -C tester -f ../own; ssh-add -q ../own", env=agent)
    k.host(f"git config --global gpg.format ssh; git config --global user.signingkey {k.base}/own.pub")
    ok(k.ww("git commit -qS --allow-empty -m signed", "-p", "signing", env=agent))


def use_sandboxes(k):
    ok(k.ww("cat vendor/copy", "-p", "suite"))
    ok(k("agent", "helper"))
    ok(k.ww("echo kept > ~/.cache/download", "-p", "deps"))
    ok(k("up", "dev"))
    ok(k("exec", "dev", "--", "sh", "-c", "echo planted > .envrc"))
    ok(k("down", "dev"))
    ok(k("undo"))
    k.ro("rm notes")
    k.write(".env")
    process = k.start_ready("echo ready; sleep 60")
    k.host("echo new > next; mv next .env")
    refused(finish(process), 125, ".env was replaced")
    k.host("rm .env")


def leave_work(k):
    """A step that can be undone, and a stage that can be applied. Gives their runs."""
    edits = "sed -i s/one/first/ notes; rm tool; mkdir -p made/empty; ln -s notes link; git commit -qam edited"
    ok(k.ww(edits))
    ok(k.ww("sed -i s/three/third/ notes; echo new > added; git add added; git commit -qm added", "-p", "staged"))
    return [record["run"] for record in k.records("run")[-2:]]


def what_it_shows(k, step, stage):
    records = k.records()
    # Most of a record is its list of mounts, and the first few show those.
    for record in records[5:]:
        record.get("sandbox", {}).pop("mounts", None)
    return {
        "records": records,
        "grants": k.json("approvals", "grants"),
        "requests": [one["id"] for one in k.json("approvals", "list", "--all")],
        "history": k.json("draft", "history", "agent"),
        "profiles": own_settings(k),
        "steps": k.json("history", "--all"),
        "undo": {"run": step, "patch": ok(k("diff", step))},
        "apply": {"run": stage, "patch": ok(k("diff", stage))},
    }


def save(k, folder, expected):
    ok(k("daemon", "stop"))
    shutil.copytree(k.config, folder / "config")
    (folder / "state").mkdir()
    with contextlib.closing(sqlite3.connect(k.state / "keepup.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copyfile(k.state / "keepup.db", folder / "state/keepup.db")
    kept = [path.relative_to(k.base) for path in (k.workspace, k.state / "projects", k.home / "audit.cursor")]
    # The working copies of a set-up's result are good only until the machine restarts.
    tar = ["tar", "-C", k.base, "--sort=name", "--exclude=setups/*/copies"]
    subprocess.run([*tar, "-czf", folder / "project.tar.gz", *kept], check=True)
    # A line for each item, so that the file can be read and searched.
    members = [
        f'"{name}": '
        + ("[\n" + ",\n".join(map(json.dumps, value)) + "\n]" if isinstance(value, list) else json.dumps(value))
        for name, value in expected.items()
    ]
    (folder / "expected.json").write_text("{\n" + ",\n".join(members) + "\n}\n")


def main():
    version = subprocess.check_output([ROOT / "build/bin/keepup", "--version"], text=True).split()[-1]
    if (FIXTURES / version).exists():
        sys.exit(f"tests/fixtures/{version} exists, and is never changed once it is released")
    assert "KEEPUP_ENGINE_FOLDER" in os.environ, "this needs a private engine: run ci/store-release"
    with project_at_the_fixed_place(PLACE / "bin") as k, contextlib.closing(Servers()) as servers:
        (PLACE / "bin").mkdir()
        for name in ("keepup", "keepupd", "keepup-guest"):
            shutil.copy(ROOT / "build/bin" / name, PLACE / "bin")
        configure(k)
        team = Team(k)
        ok(k.ro("true"))
        ok(k("audit", "prune", "--before", "2999-01-01"))
        sign_profiles(k, team)
        answer_requests(k, servers)
        use_logins(k, servers)
        use_sandboxes(k)
        ok(k("audit", "export", "--cursor-file", k.home / "audit.cursor"))
        exported = k.records()[-1]["seq"]
        save(k, FIXTURES / version, {**what_it_shows(k, *leave_work(k)), "exported": exported})


if __name__ == "__main__":
    main()
