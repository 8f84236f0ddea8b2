"""`keepup hook`, given the events that an agent would send."""

import json

import pytest

from harness import ok, refused


def event(k, tool, **arguments):
    return json.dumps(
        {
            "session_id": "s1",
            "cwd": str(k.workspace),
            "hook_event_name": "PreToolUse",
            "tool_name": tool,
            "tool_input": arguments,
        }
    )


def hook(k, tool, *flags, **arguments):
    return json.loads(ok(k("hook", *flags, input=event(k, tool, **arguments))))["hookSpecificOutput"]


def decision(k, tool, *flags, **arguments):
    return hook(k, tool, *flags, **arguments)["permissionDecision"]


@pytest.mark.parametrize("shell", ["sh", "bash", "zsh"])
def test_a_shell_command_is_rewritten_to_run_inside(k, shell):
    script = """printf '%s|' "$KEEPUP_SANDBOX" 'it'\\''s' "a\n\tb" é\\!; touch made"""
    changed = hook(k, "Bash", "-p", "locked-down", command=script, timeout=5)["updatedInput"]
    assert changed["timeout"] == 5
    result = k.complete([shell, "-c", changed["command"]])
    assert result.stdout == "locked-down|it's|a\n\tb|é!|" and result.returncode == 1 and not k.exists("made")


def test_a_named_sandbox_is_used(k):
    ok(k("up", "dev"))
    k.host(hook(k, "Bash", "--name", "dev", command="echo kept > /tmp/mark")["updatedInput"]["command"])
    assert ok(k("exec", "dev", "--", "cat", "/tmp/mark")) == "kept\n"


def test_an_ask_blocks_until_a_person_answers(k):
    k.policy("rules: [{command: touch, decision: ask}]")
    reply = hook(k, "Bash", command="true && touch made")
    assert reply["permissionDecision"] == "deny" and "updatedInput" not in reply
    assert k.resolve("--allow")["short_id"] in reply["permissionDecisionReason"]
    k.host(hook(k, "Bash", command="true && touch made")["updatedInput"]["command"])
    assert k.exists("made") and decision(k, "Bash", command="true && touch made") == "deny"


def test_file_and_web_tools_meet_the_same_fence(k):
    k.repository()
    k.write(".env")
    k.host("ln -s ../home/.bashrc link")
    assert decision(k, "Write", file_path="new.txt") == decision(k, "Read", file_path="tracked") == "allow"
    for path in (
        "../outside",
        ".git/hooks/pre-commit",
        "link",
        "~/.cache/x",
        ".keepup/policy.yaml",
        ".claude/settings.json",
    ):
        assert decision(k, "Write", file_path=path) == "deny", path
    assert decision(k, "Edit", "-p", "locked-down", file_path="tracked") == "deny"
    assert decision(k, "Read", file_path=".env") == decision(k, "Read", file_path="~/.ssh/id_rsa") == "deny"
    assert decision(k, "WebFetch", "--allow-host", "docs.test", url="https://docs.test/a") == "allow"
    assert decision(k, "WebFetch", "--allow-host", "docs.test", url="https://other.test/docs.test") == "deny"
    assert k.records("decision", kind="network", target="other.test:443", decision="deny")


def test_other_tools_are_judged_by_name_and_arguments(k):
    k.policy("rules: [{tool: mcp__db__query, args: {sql: 'select *'}, decision: allow}]")
    assert decision(k, "mcp__db__query", sql="select 1") == "allow"
    assert decision(k, "mcp__db__query", sql="drop table t") == "deny"
    assert [record["decision"] for record in k.records("decision", kind="tool")] == ["allow", "deny"]


def test_any_failure_blocks_the_call(k):
    good = event(k, "Bash", command="true")
    for bad in (
        "",
        "{",
        "[]",
        event(k, "Bash", command=["ls"]),
        event(k, "Write"),
        "[" * 10000,
        event(k, "Bash", command="x" * 5_000_000),
    ):
        refused(k("hook", input=bad), 2, "error")
    refused(k("hook", "--no-such-flag", input=good), 2, "--no-such-flag")
    refused(k("hook", "--name", "gone", input=good), 2, "gone")
    ok(k("hook", input=good))
    k.policy("rules: {")
    refused(k("hook", input=good), 2, "policy.yaml")


def test_another_projects_sandbox_is_refused(anyone):
    ok(anyone("up", "dev", cwd=anyone.folder(anyone.base / "second")))
    refused(anyone("hook", "--name", "dev", input=event(anyone, "Bash", command="true")), 2, "only in")
    ok(anyone("up", "dev"))
    assert decision(anyone, "Bash", "--name", "dev", command="true") == "allow"
