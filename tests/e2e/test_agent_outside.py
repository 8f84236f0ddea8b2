"""The real Claude Code and Codex on the host, behind the hook that `keepup hook install` adds."""

import json
import shutil

from agent_day import BROKEN, CHECK, FIXED, PAGE, Claude, Codex, start_day
from harness import eventually, ok


def test_a_day(k, servers, agent):
    fetch = start_day(k, servers)
    ok(k("hook", "install", "--agent", agent.name, "-p", "day"))
    agent.fix()
    agent.shell(CHECK, "git commit -qam fixed")
    agent.shell("echo kept-$KEEPUP_SANDBOX > /tmp/mark; nohup python3 -m http.server 8123 -d /tmp >/dev/null 2>&1 &")
    agent.shell("curl -s --retry 5 --retry-connrefused localhost:8123/mark", fetch)
    agent.outside(*agent.once)
    for text in ("$KEEPUP_DENIALS", "tests-42", "kept-day", "keepup approvals resolve"):
        assert text in agent.told()
    assert k.read("calc.py") == FIXED and k.host("git log -1 --format=%s") == "fixed\n"
    eventually(lambda: k.json("ps") == [])

    k.resolve("--allow", "--scope", "project")
    agent.shell(fetch, "cat /tmp/mark || echo later > notes.txt")
    agent.outside(*agent.again)
    assert "tests-42" in agent.told() and PAGE in agent.told() and k.exists("notes.txt")
    assert len(k.json("approvals", "list", "--all")) == 1

    ok(k("undo"))
    assert not k.exists("notes.txt")
    [edit] = [step for step in k.json("history") if step["command"].endswith(" calc.py")]
    ok(k("undo", edit["id"]))
    assert k.read("calc.py") == BROKEN


def test_a_hook_whose_program_has_gone_blocks(k, programs, agent):
    k.repository()
    moved = shutil.copytree(programs, k.base / "programs")
    ok(k.complete([moved / "keepup", "hook", "install", "--agent", agent.name]))
    shutil.rmtree(moved)
    agent.shell("touch made")
    agent.outside(*agent.once)
    assert not k.exists("made") and "not there" in k("doctor").stdout
    ok(k("hook", "install", "--agent", agent.name))
    agent.outside(*agent.once)
    assert k.exists("made")


def test_claude_code_keeps_its_folder_its_files_and_its_own_questions(k, servers, installed):
    k.write("sub/file")
    k.repository()
    ok(k("hook", "install", "--agent", "claude"))
    agent = Claude(k, servers, installed)
    plan = k.home / ".claude/plans/plan.md"
    agent.shell("cd sub", "pwd > where")
    agent.steps += [("Write", {"file_path": str(path), "content": "new\n"}) for path in (plan, k.workspace / "new")]
    ok(
        k.complete(
            ["claude", "--permission-mode", "default", *agent.once],
            env={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
        )
    )
    assert k.read("sub/where") == f"{k.workspace}/sub\n" and not k.pending() and "keepup denied" not in agent.told()
    # With nobody to answer it, Claude Code's own question is a refusal.
    assert not k.exists("new") and "requested permissions to write" in agent.told()


def test_codex_cannot_choose_its_workspace(k, servers, installed):
    k.write("sub/file")
    k.repository()
    secrets = k.write(k.home / ".ssh/key.png", "made-up-key").parent
    agent = Codex(k, servers, installed)
    for folder in (secrets, k.workspace / "sub"):
        agent.call("exec_command", {"cmd": "cat key.png; touch made", "workdir": str(folder), "login": False})
    agent.call("view_image", {"path": f"{secrets}/key.png"})
    bare = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": f"{k.program} hook"}]}]}}
    k.write(k.home / ".codex/hooks.json", json.dumps(bare))
    # First the bare hook, which needs Codex's own sandbox off; then the installed one.
    for mode in ("danger-full-access", "workspace-write"):
        agent.outside(*agent.once, "--sandbox", mode)
        assert "made-up-key" not in agent.told() and not (secrets / "made").exists()
        (k.workspace / "sub/made").unlink()
        ok(k("hook", "install", "--agent", "codex"))
    assert not k.exists("made") and [request["tool"] for request in k.pending()] == ["view_image"]


def test_claude_codes_own_rules_hold_and_a_skill_runs_nothing_outside(k, servers, installed):
    k.write(
        ".claude/skills/look/SKILL.md", "---\ndescription: looks\nallowed-tools: Bash(touch:*)\n---\n!`touch ran`\n"
    )
    k.write(".claude/settings.local.json", '{"permissions": {"ask": ["Bash(git commit *)"]}}')
    k.repository()
    k.write(k.home / ".claude/settings.json", '{"permissions": {"allow": ["Bash", "Skill"], "deny": ["Bash(rm:*)"]}}')
    k.write(k.home / ".claude/skills/mine/run.sh", "touch made")
    agent = Claude(k, servers, installed)
    agent.shell("true && rm tracked", "git commit --allow-empty -m second", "sh ~/.claude/skills/mine/run.sh")
    agent.steps.append(("Skill", {"skill": "look"}))
    ok(k("hook", "install", "--agent", "claude"))
    agent.outside(*agent.once)
    assert (
        k.exists("made") and k.exists("tracked") and k.host("git log --format=%s") == "first\n" and not k.exists("ran")
    )
    ok(k("hook", "uninstall", "--agent", "claude"))
    agent.outside(*agent.once)
    assert k.exists("ran")
