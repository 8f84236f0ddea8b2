"""`keepup hook install`, and the hook that it adds, given the events that an agent would send."""

import json
import os
import shutil

import pytest

from harness import eventually, failed_checks, ok, refused

OWN = {
    "model": "opus",
    "cleanupPeriodDays": 1.5,
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "mine.sh"}]}]},
    "statusLine": "é",
}


def event(k, name, tool="", session="s1", **arguments):
    members = {"session_id": session, "cwd": str(k.workspace), "tool_use_id": "call", "hook_event_name": name}
    return json.dumps({**members, "tool_name": tool, "tool_input": arguments})


def send(k, *words, **arguments):
    reply = json.loads(ok(k("hook", "--agent", "claude", input=event(k, *words, **arguments))))
    return reply.get("hookSpecificOutput", {})


def verdict(k, tool, **arguments):
    return send(k, "PreToolUse", tool, **arguments).get("permissionDecision")


def shell(k, script, tool="Bash", **arguments):
    return k.complete(
        ["bash", "-c", send(k, "PreToolUse", tool, command=script, **arguments)["updatedInput"]["command"]]
    )


def test_install_and_uninstall_disturb_nothing(k):
    real = k.write(k.base / "dotfiles/settings.json", json.dumps(OWN, indent=2, ensure_ascii=False) + "\n")
    before = real.read_bytes()
    real.chmod(0o640)
    k.host(f"mkdir ~/.claude; ln -s {real} ~/.claude/settings.json")
    ok(k("hook", "install", "--agent", "claude", "-p", "read-only"))
    ok(k("hook", "install", "--agent", "claude"))
    assert "already" in ok(k("hook", "install", "--agent", "claude"))
    mine, keepups = json.loads(real.read_text())["hooks"]["PreToolUse"]
    assert mine == OWN["hooks"]["PreToolUse"][0] and "matcher" not in keepups
    assert keepups["hooks"][0]["command"].startswith(f"{k.program} hook --agent claude || exit 2")
    ok(k("hook", "uninstall", "--agent", "claude"))
    assert real.read_bytes() == before and real.stat().st_mode & 0o777 == 0o640


def test_install_says_what_is_left_to_do_or_wrong(k):
    assert "/hooks" in ok(k("hook", "install", "--agent", "codex"))
    assert "has not been told to trust" in ok(k("doctor"))
    k.write(k.home / ".codex/rules/default.rules", 'prefix_rule(pattern = ["rm"], decision = "forbidden")')
    assert "do not see wrapped commands" in k("hook", "install", "--agent", "codex").stderr
    refused(k("hook", "install", "--agent", "gemini"), 125, "keepup agent gemini")
    refused(k("hook", "install", "--agent", "claude", "-p", "nothing"), 125, "nothing")
    for text in ('{"model": "opus",}', '{"hooks": []}'):
        settings = k.write(k.home / ".claude/settings.json", text)
        refused(k("hook", "install", "--agent", "claude"), 125, str(settings))
        assert settings.read_text() == text


def test_each_conversation_has_one_sandbox_until_it_ends(anyone):
    ok(shell(anyone, "mkdir /tmp/deep; cd /tmp/deep"))
    assert ok(shell(anyone, "pwd; cd /", tool="Monitor")) == ok(shell(anyone, "pwd")) == "/tmp/deep\n"
    assert shell(anyone, "ls /tmp/deep", session="other").returncode != 0
    ok(shell(anyone, "rmdir /tmp/deep"))
    refused(shell(anyone, "touch elsewhere"), 1, "was not run")
    assert shell(anyone, "exit 7").returncode == 7 and len(anyone.json("ps")) == 2
    send(anyone, "SessionEnd")
    assert len(anyone.json("ps")) == 1


def test_the_sandbox_ends_with_an_agent_that_is_killed(k):
    agent = shutil.copy("/bin/bash", k.base / "claude")
    k.write("event", event(k, "PreToolUse", "Bash", command="true"))
    process = k.spawn([agent, "-c", "keepup hook --agent claude < event; read"], stdin=os.pipe()[0])
    assert "updatedInput" in process.stdout.readline() and len(k.json("ps")) == 1
    process.kill()
    eventually(lambda: k.json("ps") == [])


def test_a_verdict_only_for_what_is_contained_or_has_a_rule(k):
    k.policy("rules: [{tool: mcp__db__read, decision: allow}, {tool: mcp__db__drop, decision: deny}]")
    assert verdict(k, "Bash", command="ls") == verdict(k, "mcp__db__read") == "allow"
    assert (
        verdict(k, "mcp__mail__send", to="x") is verdict(k, "Write", file_path="new") is verdict(k, "WebSearch") is None
    )
    assert not k.pending()
    assert verdict(k, "mcp__db__drop") == verdict(k, "Write", file_path="../outside") == "deny"
    assert verdict(k, "PowerShell", command="ls") == verdict(k, "mcp__ide__run", code="1") == "deny"


def test_the_agents_own_notes_are_open_and_its_settings_are_not(k):
    k.host("mkdir -p ~/.claude/plans; ln -s ../settings.json ~/.claude/plans/link.md")
    for path in ("plans/a.md", "projects/x/memory/MEMORY.md"):
        assert (
            verdict(k, "Write", file_path=f"~/.claude/{path}")
            is verdict(k, "Read", file_path=f"~/.claude/{path}")
            is None
        )
    for path in ("settings.json", "plans/link.md", "plans/../settings.json", ".credentials.json"):
        assert verdict(k, "Write", file_path=f"~/.claude/{path}") == "deny", path


def test_an_edit_is_a_step_and_the_users_own_are_not(k):
    k.repository()
    send(k, "PreToolUse", "Write", file_path="new/deep/file")
    k.write("new/deep/file")
    k.write("tracked", "the user's\n")
    send(k, "PostToolUse", "Write", file_path="new/deep/file")
    assert "Write new/deep/file" in ok(k("history"))
    ok(k("undo"))
    assert not k.exists("new") and k.read("tracked") == "the user's\n"


def test_an_edit_that_was_turned_down_claims_nothing(k):
    k.repository()
    send(k, "PreToolUse", "Write", file_path="tracked")
    k.write("tracked", "the user's\n")
    ok(shell(k, "true"))
    k("undo")
    assert k.read("tracked") == "the user's\n"


@pytest.mark.parametrize("before", ["missing", "tracked", "removed"])
def test_a_command_cannot_switch_the_hook_off(anyone, before):
    k, off = anyone, '{"disableAllHooks": true}'
    if before == "tracked":
        k.write(".claude/settings.json", "{}")
    k.repository()
    ok(shell(k, "touch made"))
    if before == "removed":
        k.host("rmdir .claude")
    for name in ("settings.json", "settings.local.json"):
        assert shell(k, f"mkdir -p .claude; echo '{off}' > .claude/{name}").returncode != 0
    assert shell(k, "mv .claude aside").returncode != 0
    k.host("! grep -r disable .claude")
    ok(k("hook", "install", "--agent", "claude"))
    k.write(".claude/settings.local.json", off)
    assert "hooks" in failed_checks(k("doctor", "--json"))


def test_the_wrapper_opens_no_other_sandbox(k):
    ok(k("up", "dev", "--writable", k.folder(k.base / "more")))
    refused(k("hook", "run", "dev", "--workspace", k.workspace, "--", "true"), 125, "keepup exec")
    ok(shell(k, "true"))


def test_any_failure_blocks_the_call(k):
    for bad in ("", "{}", event(k, "PreToolUse", "Bash", session="", command="true")):
        refused(k("hook", "--agent", "claude", input=bad), 2, "error")
    good = event(k, "PreToolUse", "Bash", command="true")
    result = k("hook", "--agent", "claude", input=good, env={"DOCKER_HOST": f"unix://{k.base}/none"})
    refused(result, 2, "cannot reach the Docker engine")
    assert verdict(k, "Bash", command="true") == "allow"
