"""`init`, `doctor`, `ps`, a project's .env file, and the shell inside."""

import pytest

from harness import failed_checks, ok, refused
from terminal import Terminal


def test_init_writes_a_default_that_its_user_trusts(anyone):
    for name in ("package-lock.json", "api/uv.lock", "node_modules/x/go.mod", "odd\nshow: [.env]\n#/Cargo.lock"):
        anyone.write(name)
    anyone.repository()
    assert anyone.json("init")["host_sets"] == ["@crates", "@npm", "@pypi"]
    assert ok(anyone.ww("echo $KEEPUP_SANDBOX")) == "project\n" and not anyone.pending()
    assert ok(anyone("policy", "check", "--host", "pypi.org:443")).startswith("allow")
    assert ok(anyone("policy", "check", "--host", "proxy.golang.org:443")).startswith("ask")
    refused(anyone("init"), 125, "already")
    anyone.host("echo 'show: [.env]' >> .keepup/profiles/project.yaml")
    refused(anyone.ww("true"), 75, "trust")


def test_init_trusts_and_follows_nothing_that_the_project_brought(k):
    k.host("ln -s ~/.config/keepup .keepup")
    assert k("init").returncode == 125 and not k.exists(k.config / "config.yaml")
    k.host("rm .keepup")
    k.write(".keepup/policy.yaml", "rules: [{host: evil.test, decision: allow}]")
    assert not k.json("init")["trusted"]
    refused(k.ww("true"), 75, "trust")
    refused(k("init", cwd=k.home), 125, "project's folder")


def test_doctor(anyone):
    checks = anyone.json("doctor")["checks"]
    assert {"engine", "kernel", "limits", "toolchain", "hooks", "state"} <= {check["name"] for check in checks}
    assert all(check["detail"] and (check["status"] == "pass" or check["remedy"]) for check in checks)
    broken = anyone("doctor", "--json", env={"DOCKER_HOST": f"unix://{anyone.base}/none"})
    assert broken.returncode == 1 and failed_checks(broken) == {"engine"}
    anyone.policy("rules: {")
    anyone.write(anyone.home / ".claude/settings.json", "{")
    assert failed_checks(anyone("doctor", "--json")) == {"configuration", "hooks"}


def test_ps(k):
    assert ok(k("ps")) == "nothing is running\n"
    ok(k("up", "dev"))
    k.start_ready("echo ready; read line # \x1b[2J made-up-token", "-e", "TOKEN=made-up-token")
    named, running = sorted(k.json("ps"), key=lambda one: one["name"] is None)
    assert named["name"] == "dev" and "read line" in running["command"] and running["workspace"] == str(k.workspace)
    assert "\x1b" not in ok(k("ps")) and "made-up-token" not in ok(k("ps"))


def test_a_project_that_needs_its_env_file(k):
    k.write(".env", "export GREETING='hello there' # a comment\r\nTOKEN=made-up-token\r\n")
    assert ok(k.ww("cat .env; echo $GREETING", "--env-file", ".env")) == "hello there\n"
    assert "GREETING" in ok(k.ww("cat .env", "--show", ".env"))
    assert ok(k.ww("cat .env; echo $GREETING")) == "\n"
    assert ok(k.ww("echo $GREETING made-up-token", "--env-file", ".env", "-e", "GREETING=hi")).startswith("hi")
    assert "made-up-token" not in ok(k("audit", "export"))
    refused(k.ww("true", "--env-file", "missing"), 125, "missing")


@pytest.mark.parametrize("setting", ["show: [.env]", "env: {files: [.env]}"])
def test_a_project_cannot_show_itself_the_env_file(k, setting):
    k.write(".env", "TOKEN=made-up-token\n")
    k.write(".keepup/profiles/p.yaml", f"extends: workspace-write\n{setting}\n")
    refused(k.ww("cat .env; env", "-p", "p"), 75, "trust")
    k.resolve("--allow")
    assert "made-up-token" in ok(k.ww("cat .env; env", "-p", "p"))


def test_a_run_cannot_point_the_env_file_elsewhere(k):
    k.write(k.home / ".aws/credentials", "key=made-up-key\n")
    ok(k.ww("ln -s ~/.aws/credentials test.env"))
    refused(k.ww("env", "--env-file", "test.env"), 125, "symlink")
    assert "made-up-key" in ok(k.ww("env", "--env-file", k.home / ".aws/credentials"))


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_a_shell_is_the_users_own_and_remembers(k, shell):
    def session(line, shown):
        terminal = Terminal(k, "run", env={"SHELL": f"/bin/{shell}"})
        terminal.expect("(fenced)")
        terminal.type(line + "\r")
        terminal.shows(shown)
        terminal.type("exit\r")
        assert terminal.status() == 0

    session(f"echo ${{{shell.upper()}_VERSION:+mine}}-$((6 * 7))", "mine-42")
    session("history | grep -q 'VERSIO[N]' && echo remembered-$((6 * 7))", "remembered-42")
    assert ok(k.ww("getent passwd $(id -u)", env={"SHELL": f"/bin/{shell}"})).endswith(f"/{shell}\n")
    assert not list(k.home.glob(".*history"))
