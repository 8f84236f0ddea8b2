"""The real Codex and Claude Code, inside the fence and outside it, each talking to a scripted model."""

import json

import pytest

from clients import anthropic_model, claude_folder, codex_folder, openai_model
from harness import ROOT, ok

KEY = "sk-real-0123456789"
WORK = [
    "echo edited > notes.txt",
    "curl -sfm 5 http://blocked.test/; echo curl said $?",
    "env; cat /proc/[0-9]*/environ; grep -rs 'sk-rea[l]' ~ /tmp .",
]


def fenced_profile(k, agent, folder, route, upstream):
    """The example profile, with the host's toolchain in place of the image that needs a registry."""
    recipe = ROOT / "images" / agent
    k.profile("example", (ROOT / f"profiles/examples/{agent}.yaml").read_text())
    k.write(k.config / "profiles/rules.md", "Always keep the ledger balanced.\n")
    k.profile(
        "agent",
        json.dumps(
            {
                "extends": "example",
                "image": "host",
                "model": "scripted",
                "instructions": "rules.md",
                "routes": {route: {"upstream": upstream}},
                "readable_directories": [str(folder), str(recipe)],
                "env": {"set": {"PATH": f"{folder}:{recipe}:/usr/bin:/bin"}},
            }
        ),
    )


def assert_fenced_work(k, servers):
    told = b"".join(request.body for request in servers.requests).decode()
    assert k.read("notes.txt") == "edited\n"
    assert "curl said" in told and "curl said 0" not in told and "keep the ledger balanced" in told
    assert k.records("decision", target="blocked.test:80", decision="deny")
    assert "keepup-stand-in-key" in told and KEY not in told
    k.host(f"! grep -r {KEY} {k.state} .")


def test_codex_inside_the_fence(root, servers):
    root.repository()
    fenced_profile(root, "codex", codex_folder(), "openai", f"http://127.0.0.1:{servers.http(openai_model(WORK))}/v1")
    ok(root("run", "-p", "agent", "--", "fenced-codex", "exec", "do the work", env={"OPENAI_API_KEY": KEY}))
    assert {request.headers["Authorization"] for request in servers.requests} == {f"Bearer {KEY}"}
    assert_fenced_work(root, servers)


def test_claude_code_inside_the_fence(root, servers):
    port = servers.http(anthropic_model([("Bash", {"command": script}) for script in WORK]))
    fenced_profile(root, "claude-code", claude_folder(), "anthropic", f"http://127.0.0.1:{port}")
    ok(root("run", "-p", "agent", "--", "fenced-claude", "-p", "do the work", env={"ANTHROPIC_API_KEY": KEY}))
    assert {request.headers["x-api-key"] for request in servers.requests} == {KEY}
    assert_fenced_work(root, servers)


def hook_settings(k):
    return json.dumps(
        {"hooks": {"PreToolUse": [{"matcher": "*", "hooks": [{"type": "command", "command": f"{k.program} hook"}]}]}}
    )


def outside_claude(k, servers, scripts):
    k.write(k.home / ".claude/settings.json", hook_settings(k))
    port = servers.http(anthropic_model([("Bash", {"command": script}) for script in scripts]))
    return k.complete(
        [claude_folder() / "claude", "-p", "do the work"],
        env={
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}",
            "ANTHROPIC_API_KEY": "none",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        },
    )


def outside_codex(k, servers, scripts):
    k.write(k.home / ".codex/hooks.json", hook_settings(k))
    return k.complete(
        [ROOT / "images/codex/fenced-codex", "exec", "--dangerously-bypass-hook-trust", "do the work"],
        env={
            "OPENAI_BASE_URL": f"http://127.0.0.1:{servers.http(openai_model(scripts))}/v1",
            "OPENAI_API_KEY": "none",
            "KEEPUP_MODEL": "scripted",
            "PATH": f"{codex_folder()}:/usr/bin:/bin",
        },
    )


@pytest.mark.parametrize("agent", [outside_claude, outside_codex])
def test_an_agent_outside_obeys_the_hook(root, servers, agent):
    root.repository()
    root.policy("rules: [{command: rm, decision: deny, reason: nothing is deleted here}]")
    ok(agent(root, servers, [f"echo $KEEPUP_SANDBOX > where; touch {root.base}/outside", "rm tracked"]))
    assert root.read("where") == "workspace-write\n" and not root.exists("../outside") and root.exists("tracked")
    assert b"nothing is deleted here" in servers.requests[-1].body


def test_the_start_scripts_leave_the_hosts_settings_alone(k):
    settings = {".codex/config.toml": "model = 'mine'\n", ".codex/AGENTS.md": "mine\n", ".claude.json": "{}\n"}
    for name, text in settings.items():
        k.write(f"agent-home/{name}", text)
    k.write("bin/codex", '#!/bin/sh\ncd "$CODEX_HOME" && cat config.toml AGENTS.md\n').chmod(0o755)
    k.write("bin/claude", "#!/bin/sh\n").chmod(0o755)
    for script in ("codex/fenced-codex", "claude-code/fenced-claude"):
        k.write(script, (ROOT / "images" / script).read_text())
    k.profile("agent", "extends: workspace-write\ninstructions: {text: the profile's}\n")
    start = "export HOME=$PWD/agent-home PATH=$PWD/bin:$PATH OPENAI_BASE_URL=x; sh codex/*; sh claude-code/*"
    seen = ok(k.ww(start, "-p", "agent"))
    assert "danger-full-access" in seen and "the profile's" in seen
    assert {name: k.read(f"agent-home/{name}") for name in settings} == settings
