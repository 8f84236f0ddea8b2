"""Projects that describe their environment in a devcontainer.json."""

import json
import socket

from harness import docker, finish, ok, refused
from servers import free_port

FILE = ".devcontainer/devcontainer.json"

AS_WRITTEN = """\ufeff// A comment comes first.
{
  "image": "redis:test", /* and here, */
  "containerEnv": {"URL": "http://x/*y*/", "OWN": "${localEnv:OWN_TOKEN}", "OTHER": "${localEnv:UNSET:fallback},}",},
  "remoteEnv": {"PATH": "${containerEnv:PATH}:${containerWorkspaceFolder}/bin", "AGAIN": "${containerEnv:URL}"},
  "remoteUser": "dev",
  "workspaceFolder": "/srv/${localWorkspaceFolderBasename}",
  "postAttachCommand": "echo attach >> order",
  "postCreateCommand": {"a": "touch /tmp/a; until [ -e /tmp/b ]; do sleep 0.02; done", "b": ["touch", "/tmp/b",],},
  "postStartCommand": ["sh", "-c", "echo start $0 >> order", "$URL"],
  "updateContentCommand": "echo update >> order",
  "onCreateCommand": "echo create $PWD > order; echo kept > ~/note",
  "initializeCommand": "touch ran-on-the-host",
  "privileged": true,
  "runArgs": ["--cap-add=SYS_ADMIN"],
  "mounts": ["source=/etc,target=/host,type=bind"],
  "features": {"example.test/features/go:1": {}},
  "customizations": {"vscode": {"extensions": []}},
}
""".replace(
    "\n", "\r\n"
)


def test_as_people_write_it(anyone, redis):
    k = anyone
    k.write(FILE, AS_WRITTEN)
    k.env["OWN_TOKEN"] = "made-up-token"
    refused(k.ww("true", "--devcontainer"), 75, "devcontainer.json", "env:OWN_TOKEN", "image:redis:test", "setup:echo")
    flags = k.trust("--devcontainer")
    script = "echo $URL $AGAIN $OWN $OTHER $PATH; id -un; pwd -P; cat ~/note; ls /host; grep CapEff /proc/self/status"
    result = k("run", *flags, "--", "sh", "-c", script)
    assert ok(result).split() == [
        *("http://x/*y*/", "http://x/*y*/", "made-up-token", "fallback,}", "/usr/bin:/bin:/srv/work/bin"),
        *("dev", "/srv/work", "kept", "CapEff:", "0000000000000000"),
    ]
    for key in ("initializeCommand", "privileged", "runArgs", "mounts", "features"):
        assert f"{key} is not applied" in result.stderr
    assert k.read("order") == "create /srv/work\nupdate\nstart $URL\nattach\n" and not k.exists("ran-on-the-host")
    assert (k.workspace / "order").stat().st_uid == k.account.pw_uid
    assert ok(k.ww("echo $URL; wc -l < order", *flags, "-e", "URL=mine")) == "mine\n4\n"
    assert "made-up-token" not in ok(k("audit", "export")) + ok(k("profile", "show", *flags))
    k.write(FILE, AS_WRITTEN.replace("dev", "other"))
    refused(k.ww("true", *flags), 75, "devcontainer.json")


def test_the_fence_holds_at_the_workspaces_second_path(k, redis):
    k.repository()
    k.write(".env", "hidden")
    k.folder("web")
    mount = "source=${localWorkspaceFolder},target=/usr/src/app,type=bind"
    k.write(FILE, json.dumps({"image": redis, "workspaceMount": mount, "workspaceFolder": "/usr/src/app/web"}))
    flags = k.trust("--devcontainer")
    result = k.ww("pwd -P; cat ../.env; echo new > made; echo evil > ../.git/hooks/pre-commit", *flags)
    assert result.stdout == "/usr/src/app/web\n" and not k.exists(".git/hooks/pre-commit")
    assert k.resolve("--allow")["target"] == f"{k.workspace}/.git/hooks/pre-commit"
    assert [(change["path"], change["outside"]) for change in k.json("diff")["changes"]] == [("web/made", False)]
    ok(k.ww("echo allowed > ../.git/hooks/pre-commit", *flags))
    assert k.read(".git/hooks/pre-commit") == "allowed\n"


def test_a_build_is_made_once_whatever_else_changes(k, redis):
    stages = (
        f"FROM {redis} AS dev\nARG WORD\nENV WORD=$WORD\nCOPY deps/need*.txt /copied/\nRUN true\nFROM dev\nENV WORD=b\n"
    )
    k.write(".devcontainer/Dockerfile", stages)
    k.write("deps/needs.txt", "one\n")
    build = {"dockerfile": "Dockerfile", "context": "..", "args": {"WORD": "built"}, "target": "dev"}
    k.write(FILE, json.dumps({"build": build, "postCreateCommand": "echo set up >> runs"}))
    flags = k.trust("--devcontainer")
    assert ok(k.ww("echo $WORD; cat /copied/*; touch deps/other", *flags)) == "built\none\n"
    assert k.ww("true", *flags).stderr == "" and k.read("runs") == "set up\n"
    # A build runs outside the fence, and may execute what it copies.
    ok(k.ww("echo two > deps/needs.txt", *flags))
    refused(k.ww("true", *flags), 75, f"build:{k.workspace}")
    assert ok(k.ww("cat /copied/* runs", *k.trust("--devcontainer"))) == "two\nset up\nset up\n"
    k.write(FILE, json.dumps({"build": {**build, "context": "../.."}}))
    refused(k.ww("true", "--devcontainer"), 125, "outside the workspace")


def test_compose_services_and_ports(k, redis):
    k.write(
        ".devcontainer/compose.yaml",
        f"""services:
  app:
    image: {redis}
    command: sleep infinity
    volumes: ['../..:/workspaces:cached']
    network_mode: service:cache
  cache: {{image: '{redis}'}}
  unwanted: {{image: absent}}
""",
    )
    k.write(".devcontainer/more.yaml", "services: {app: {environment: [CACHE=cache]}}")
    port = free_port()
    settings = {
        "dockerComposeFile": ["compose.yaml", "more.yaml"],
        "service": "app",
        "runServices": ["cache"],
        "workspaceFolder": "/workspaces/${localWorkspaceFolderBasename}",
        "forwardPorts": [port],
        "postCreateCommand": "redis-cli -h $CACHE ping > answer",
    }
    k.write(FILE, json.dumps(settings))
    flags = k.trust("--devcontainer")
    serve = f"redis-server --port {port} --dir /tmp & until redis-cli -p {port} ping; do :; done"
    run = k.start_ready(f"({serve}) >/dev/null 2>&1; echo ready; cat", *flags)
    with socket.create_connection(("127.0.0.1", port), timeout=20) as visitor:
        visitor.sendall(b"ping\r\n")
        assert visitor.recv(99) == b"+PONG\r\n"
    second = k.ww("pwd -P; cat answer; redis-cli ping", *flags)
    assert ok(second) == "/workspaces/work\nPONG\nPONG\n" and f"port {port} is not published" in second.stderr
    ok(finish(run))


def test_what_an_images_label_asks_for_is_not_obeyed(k, redis):
    label = json.dumps(json.dumps([{"privileged": True, "postCreateCommand": "touch ran"}]))
    docker("build", "-t", "labelled", "-", input=f"FROM {redis}\nLABEL devcontainer.metadata={label}\n".encode())
    k.write(FILE, '{"image": "labelled", "remoteUser": "root"}')
    result = k.ww("id -u; grep CapEff /proc/self/status; ls /workspaces/work", *k.trust("--devcontainer"))
    assert ok(result).split() == [str(k.account.pw_uid), "CapEff:", "0000000000000000"]
    assert "the user root is not applied" in result.stderr


def test_a_missing_or_broken_file_is_explained(k):
    refused(k.ww("true", "--devcontainer"), 125, "--devcontainer", "has no .devcontainer/devcontainer.json")
    for name in ("a", "b"):
        k.write(f".devcontainer/{name}/devcontainer.json", '{\n"image": "a"\n"name": "b"}')
    refused(k.ww("true", "--devcontainer"), 125, "several", "devcontainer: PATH")
    k.profile("p", "devcontainer: .devcontainer/a")
    refused(k.ww("true", "-p", "p"), 125, "a/devcontainer.json", "line 3")
    k.write(".devcontainer/a/devcontainer.json", '{"image": "a"}')
    assert k.json("run", "-p", "p", "--dry-run")["image"] == "a"


def test_a_dry_run_keeps_a_secret_out_of_the_images_name(k):
    k.write(FILE, '{"image": "app-${localEnv:FLAVOUR}:${localEnv:OWN_TOKEN}"}')
    k.env.update(FLAVOUR="slim", OWN_TOKEN="made-up-token")
    plan = k.json("run", "--devcontainer", "--dry-run")
    assert plan["image"] == "app-slim:[secret:OWN_TOKEN]" and "made-up-token" not in json.dumps(plan)
