"""The real Claude Code and Codex on the host, behind the hook that `keepup hook install` adds."""

import shutil

import pytest

from agent_day import BROKEN, CHECK, FIXED, PAGE, Claude, Codex, start_day
from harness import eventually, ok


@pytest.fixture(params=[Claude, Codex])
def agent(request, k, servers, installed):
    return request.param(k, servers, installed)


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
