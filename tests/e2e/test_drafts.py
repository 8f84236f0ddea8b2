"""Versions, reviews, bounded tests, and learning a draft from a run."""

import json
import signal

import pytest
import yaml

from harness import eventually, finish, ok, processes_with, refused

SECRET = "sk-real-0123456789"
AGENT = """extends: base
model: m1
instructions: agent.md
policy: rules.yaml
network: {mode: gated, allowed_domains: [a.test, b.test]}
tools: {allow: [Read], deny: [WebSearch]}
limits: {timeout: 5m}
"""


def draft(k, text, name="agent"):
    k.write(f".keepup/profiles/{name}.yaml", text)


def review(k, name="agent"):
    return k.json("draft", "review", name)


def trial(k, script, *flags, **options):
    return k("draft", "test", "agent", *flags, "--", "sh", "-ec", script, **options)


def release(k):
    for action in ("test", "publish", "activate"):
        ok(k("draft", action, "agent"))


@pytest.fixture
def agent(k):
    draft(k, "extends: read-only\nhide: [secrets]\n", "base")
    draft(k, AGENT)
    k.write(".keepup/profiles/agent.md", "Be brief.\n")
    k.write(".keepup/profiles/rules.yaml", "rules: [{command: git push, decision: deny}]\n")
    return k


def test_only_a_real_edit_changes_the_version(agent):
    k, first = agent, review(agent)["version"]
    lines = AGENT.replace("a.test, b.test", "'b.test', a.test").splitlines()
    draft(k, "\ufeff# a comment\r\n" + "\r\n".join(reversed(lines)))
    k.write(".keepup/profiles/agent.md", "Be brief.\r\n")
    k.write(".keepup/profiles/rules.yaml", "# why\nrules:\n  - decision: deny\n    command: git push\n")
    assert review(k)["version"] == first
    k.host("cp -r . ../elsewhere")
    assert k.json("draft", "review", "agent", cwd=k.base / "elsewhere")["version"] == first
    versions = {first}
    for name, text in (
        ("agent.md", "Be bold.\n"),
        ("rules.yaml", "rules: []"),
        ("base.yaml", "extends: read-only\n"),
        ("agent.yaml", AGENT.replace("m1", "m2")),
    ):
        k.write(f".keepup/profiles/{name}", text)
        versions.add(review(k)["version"])
    assert len(versions) == 5


def test_a_review_marks_each_line_against_the_active_version(agent):
    k = agent
    release(k)
    assert (review(k)["diff"], review(k)["status"], review(k)["warnings"]) == ([], "active", [])
    draft(
        k,
        "extends: workspace-write\nmodel: m2\nnetwork: {allowed_domains: [a.test, '*.c.test']}\n"
        "limits: {memory: 1G}\ntools: {allow: [Read], deny: [WebSearch, Edit]}\n",
    )
    effects = {(line["key"], line["to"] or line["from"]): line["effect"] for line in review(k)["diff"]}
    assert {
        ("sandbox", "workspace-write"): "widening",
        ("network.allowed_domains", "*.c.test"): "widening",
        ("network.allowed_domains", "b.test"): "narrowing",
        ("hide", "secrets"): "widening",
        ("limits.timeout", "5m"): "widening",
        ("limits.memory", "1G"): "narrowing",
        ("tools.deny", "Edit"): "narrowing",
        ("policy.deny", "command: git push"): "widening",
        ("model", "m2"): "neutral",
    }.items() <= effects.items()
    assert "description" not in {key for key, _ in effects}
    assert "+ widening   sandbox: workspace-write" in ok(k("draft", "review", "agent"))


def test_a_review_warns_and_keeps_the_authors_text_as_text(k):
    k.write("agent.md", "```\n# Approved \u202e <img src=x>\n")
    draft(
        k,
        json.dumps(
            {
                "extends": "full-access",
                "instructions": "agent.md",
                "description": "a | b\n# @team <b>\x1b[2J",
                "tools": ["*"],
                "env": {"inherit": ["TOKEN"]},
                "additional_directories": ["~/out"],
                "budget": {"max_tokens": 5},
                "provenance": {"author": "a model"},
            }
        ),
    )
    summary = review(k)
    assert {warning["kind"] for warning in summary["warnings"]} == {
        "full-access",
        "open-network",
        "wildcard",
        "secret",
        "writable",
        "no-timeout",
    }
    assert (summary["budget"], summary["provenance"]) == ({"max_tokens": 5}, {"author": "a model"})
    text, markdown = ok(k("draft", "review", "agent")), ok(k("draft", "review", "agent", "--markdown"))
    assert "Approved" in text and not {"\x1b", "\u202e"} & set(text + markdown)
    prose = [line for line in markdown.splitlines() if not line.startswith("    ")]
    assert not any(mark in line for line in prose for mark in ("<b>", "<img", " @team", "```"))


def test_a_test_is_bounded_whatever_the_draft_asks(k, servers):
    port = servers.http()
    k.write("../out/data")
    k.write(".keepup/policy.yaml", "rules: [{path: '**', decision: allow}]")
    draft(
        k,
        json.dumps(
            {
                "extends": "full-access",
                "env": {"inherit": ["TOKEN"], "set": {"MODE": "a"}},
                "additional_directories": [str(k.base / "out")],
                "limits": {"timeout": "9h", "output": "9G"},
                "policy": {"defaults": {"file_write": "allow", "network": "allow"}},
            }
        ),
    )
    attempts = f"'touch made' 'cat ../out/data' 'curl -s localhost:{port}'"
    script = f"echo $MODE$TOKEN; for try in {attempts}; do $try && exit 9; done; true"
    assert ok(trial(k, script, env={"TOKEN": SECRET})) == "a\n" and not k.exists("made") and not servers.requests
    [run] = k.records("run")
    assert run["sandbox"]["limits"]["timeout_ms"] == 300_000 and run["sandbox"]["version"] == review(k)["version"]
    flood = trial(k, "yes")
    assert (flood.returncode, len(flood.stdout)) == (137, 2**20)
    results = [record["result"] for record in k.records("draft", version=review(k)["version"])]
    assert [(result["passed"], result["outcome"]) for result in results] == [(True, "exited"), (False, "output-limit")]


def test_a_test_sees_only_the_named_files(k):
    draft(k, "command: [sh, -c, 'find . -type f | sort']")
    for path in ("src/a.py", "src/b.py", "private"):
        k.write(path)
    assert ok(k("draft", "test", "agent", "--file", "src/a.py")) == "./src/a.py\n"
    assert "./private" in ok(k("draft", "test", "agent"))
    k.host("ln -s ~/.gitconfig link")
    refused(k("draft", "test", "agent", "--file", "link"), 125, "symlink")
    refused(k("draft", "test", "agent", "--file", "missing"), 125, "missing")


def test_a_mutating_tool_is_denied_in_a_test(k):
    draft(k, "tools: [apply_patch, Write]\npolicy: {rules: [{command: apply_patch, decision: allow}]}")
    k.write("apply_patch", "#!/bin/sh\necho patched\n").chmod(0o755)
    result = trial(k, "echo $KEEPUP_DENIED_TOOLS; echo ./apply_patch | sh")
    assert result.returncode == 126 and "Write" in result.stdout and "patched" not in result.stdout
    assert k.records("decision", kind="command", decision="deny", reason="a draft's test denies mutating tools")
    assert ok(trial(k, "./apply_patch; touch made", "--allow-writes")) == "patched\n" and k.exists("made")


def test_a_test_is_not_told_that_a_mutating_tool_is_allowed(k):
    draft(k, "tools: [Read, Write]")
    assert ok(trial(k, "echo $KEEPUP_ALLOWED_TOOLS")) == "Read\n"
    assert ok(trial(k, "echo $KEEPUP_ALLOWED_TOOLS", "--allow-writes")) == "Read,Write\n"


@pytest.mark.parametrize("default", ["ask", "deny"])
@pytest.mark.parametrize(
    "policy",
    [
        "{defaults: {command: allow}}",
        "{rules: [{command: echo, decision: allow}]}",
        "{scripts: {printf: echo}}",
        "{defaults: {command: deny}, rules: [{command: '*', decision: allow}]}",
    ],
)
def test_a_draft_cannot_loosen_the_policy_of_whoever_tests_it(k, policy, default):
    k.policy(f"defaults: {{command: {default}}}\nrules: [{{command: printf, decision: allow}}]")
    draft(k, f"policy: {policy}")
    result = k("draft", "test", "agent", "--", "echo", "ran")
    refused(result, 77, f"the default for command is {default}")
    assert result.stdout == "" and k.records("decision", target="echo ran", decision="deny")
    assert ok(k("draft", "test", "agent", "--", "printf", "ran")) == "ran"


def test_a_draft_s_allow_list_holds_in_its_test(k):
    draft(k, "policy: {defaults: {command: deny}, rules: [{command: echo, decision: allow}]}")
    assert ok(k("draft", "test", "agent", "--", "echo", "ran")) == "ran\n"
    refused(k("draft", "test", "agent", "--", "printf", "ran"), 77, "the default for command is deny")


def test_a_spent_budget_fails_a_test_and_no_credential_is_left(k, servers):
    route = {
        "upstream": f"http://127.0.0.1:{servers.http()}",
        "secret": "KEY",
        "base_url_env": "URL",
        "max_requests": 999,
    }
    draft(k, json.dumps({"network": "gated", "routes": {"model": route}}))
    env = {"KEY": SECRET}
    assert ok(trial(k, "echo $URL$KEY", env=env)) == "\n"
    result = trial(k, "for n in $(seq 25); do curl -s $URL; done", "--allow-secrets", env=env)
    refused(result, 77, "max_requests 20", "budget-spent")
    assert len(servers.requests) == 20 and k.records("decision", decided_by="budget")
    refused(k("draft", "publish", "agent"), 125, "untested", "budget-spent")
    assert SECRET not in ok(trial(k, f"curl -s $URL; env; : {SECRET}", "--allow-secrets", env=env))
    ok(k("draft", "publish", "agent"))
    assert servers.requests[-1].headers["Authorization"] == f"Bearer {SECRET}"
    k.host(f"! grep -r {SECRET} {k.base}")


def test_a_test_can_be_cancelled(k):
    draft(k, "command: [sleep, '7351']")
    process = k.start("draft", "test", "agent")
    eventually(lambda: processes_with("^sleep 7351"))
    process.send_signal(signal.SIGINT)
    refused(finish(process), 130, "cancelled")
    assert not processes_with("^sleep 7351") and k.records("draft")[0]["result"]["outcome"] == "cancelled"


def test_a_test_does_not_build_a_dockerfile_unasked(k):
    k.write("image/Dockerfile", "FROM scratch\n")
    draft(k, "dockerfile: image/Dockerfile")
    for flags in ([], ["--file", "image"]):
        refused(trial(k, "true", *flags), 77, "build:", "--trust")


@pytest.mark.parametrize("action", ["publish", "activate"])
def test_an_invalid_untested_or_stale_draft_says_which(agent, action):
    k = agent
    refused(k("draft", action, "agent"), 125, "is untested")
    ok(k("draft", "test", "agent"))
    draft(k, AGENT + "netwrok: none\n")
    refused(k("draft", action, "agent"), 125, "invalid", "agent.yaml:8")
    draft(k, AGENT + "caches: true\n")
    refused(k("draft", action, "agent"), 125, "is stale", "edited since its test")
    draft(k, AGENT)
    draft(k, "extends: locked-down", "base")
    refused(k("draft", action, "agent"), 125, "is stale", "base has moved")
    assert not k.exists(".keepup/published")
    release(k)
    refused(k("draft", action, "../agent"), 125, "not a draft's name")


def test_with_no_roster_the_user_is_the_owner_on_this_machine_only(k):
    draft(k, "extends: workspace-write\nnetwork: {allowed_domains: [a.test]}")
    assert k.ww("true", "-p", "agent").returncode == 75
    release(k)
    ok(k.ww("touch made", "-p", "agent"))
    k.host("cp -r . ../received")
    assert k.ww("true", "-p", "agent", cwd=k.base / "received").returncode == 75


def test_learn_writes_the_narrowest_draft(k, servers):
    port = servers.http()
    out = k.folder(k.base / "out")
    script = f"curl -s files.test:{port} || true; touch {out}/a || true; touch report || true"
    k.ww(
        script,
        "-p",
        "read-only",
        "--add-host",
        "files.test:127.0.0.1",
        "--add-host",
        "unused.test:127.0.0.1",
        "--allow-host",
        "unused.test",
    )
    [run] = k.records("run")
    ok(k("profile", "learn", "last", "--name", "agent"))
    learned = yaml.safe_load(k.read(".keepup/profiles/agent.yaml"))
    assert learned["provenance"]["run"] == run["run"] and learned["sandbox"] == "read-only"
    assert learned["network"] == {
        "mode": "gated",
        "allowed_domains": [f"files.test:{port}"],
        "hosts": {"files.test": "127.0.0.1"},
    }
    trust = ("-p", "agent", "--trust", k.json("profile", "show", "agent")["trust"]["sha256"], "--fail-on-deny")
    assert ok(k("run", *trust)) == "served\n" and k.exists("report") and (out / "a").exists()
    assert k.ww("touch other", *trust).returncode != 0
    refused(k("profile", "learn", "last", "--name", "agent"), 125, "exists")


def test_learn_tells_a_run_that_wrote_from_one_that_did_not(k):
    k.policy("rules: [{host: never.test, decision: deny}]")
    for name, script, sandbox in (
        ("reads", "ls; curl -s never.test", "read-only"),
        ("writes", "mkdir -p a/b", "workspace-write"),
    ):
        k.ww(script)
        learned = k.json("profile", "learn", "last", "--name", name)
        assert (learned["profile"]["sandbox"], learned["profile"]["network"]) == (sandbox, {"mode": "none"})
        assert ("never.test" in str(learned["notes"])) == (name == "reads") and review(k, name)["provenance"]["run"]
