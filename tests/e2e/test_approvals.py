"""Rules, requests and grants, with no terminal."""

import re
import time

import pytest

from harness import ROOT, eventually, finish, ok, refused

ASK_TOUCH = "rules: [{id: no-touching, command: touch, decision: ask, reason: it changes files}]\n"
TOUCH = ("run", "--", "touch", "made")


def allowing(*commands):
    rules = "".join(f"  - {{command: {command}, decision: allow}}\n" for command in commands)
    return "defaults: {command: ask}\nrules:\n" + rules


def test_only_the_part_that_is_not_allowed_is_asked_about(k):
    k.repository()
    k.policy(allowing("cd", "git log", "head", "make check", "cat"))
    k.write("Makefile", "check:\n\t@echo $$APP_MODE\n")
    ok(k.ww("cd . && git log | head -1"))
    assert ok(k.ww("APP_MODE=test make check 2>&1")) == "test\n"
    assert ok(k.ww("cat <<'END'\n`touch x` && touch y\nEND")) == "`touch x` && touch y\n"
    refused(k.ww("cd . && git log | head -1 && touch x"), 75)
    assert [request["target"] for request in k.pending()] == ["touch x"]


def test_with_no_terminal_the_printed_line_lets_the_same_run_pass_once(k):
    k.policy(ASK_TOUCH)
    result = k(*TOUCH, input="y\n")
    refused(result, 75, "it changes files")
    refused(k(*TOUCH), 75)
    [request] = k.pending()
    assert (request["id"], request["tool"], request["args"]) == ("keepup:command:touch made", "touch", ["made"])
    assert not k.exists("made") and not k.containers()
    k.host(re.search(r"keepup approvals resolve .*", result.stderr)[0])
    ok(k(*TOUCH))
    refused(k(*TOUCH), 75)


def test_an_answer_is_not_used_up_by_a_run_that_does_not_start(k):
    k.policy(ASK_TOUCH)
    refused(k.ww("touch a; touch b"), 75)
    ok(k("approvals", "resolve", "keepup:command:touch a", "--allow"))
    refused(k.ww("touch a; touch b"), 75)
    k.resolve("--allow")
    ok(k.ww("touch a; touch b"))


def test_rules_stop_a_program_at_any_depth(k):
    k.write("Makefile", "all:\n\tpython3 -c \"import os; exit(os.system('env touch deep') != 0)\"\n")
    k.policy(ASK_TOUCH)
    held = k.start("run", "--wait", "30s", "--", "make")
    eventually(k.pending)
    assert not k.exists("deep")
    assert k.resolve("--allow")["target"] == "touch deep"
    ok(finish(held))
    assert k.exists("deep")
    k.policy(ASK_TOUCH.replace("ask", "deny"))
    refused(k("run", "--", "make"), 2, "denied command touch deep")


def test_a_process_that_hides_cannot_start_programs_under_rules(k):
    hide = "import ctypes, os; ctypes.CDLL(None).prctl(4, 0); os.execv('/bin/true', ['true'])"
    ok(k("run", "--", "python3", "-c", hide))
    k.policy(ASK_TOUCH)
    refused(k("run", "--", "python3", "-c", hide), 1, "cannot be checked")


def test_never_denies_and_ignores_grants(k):
    k.policy(ASK_TOUCH)
    refused(k(*TOUCH), 75)
    k.resolve("--allow", "--scope", "project")
    k.profile("some", "extends: workspace-write\napproval: {network: true, command: false}\n")
    for profile in ("ci", "some"):
        refused(k("run", "-p", profile, "--", "touch", "made"), 77, "never")
    assert not k.pending()
    ok(k(*TOUCH))


def test_waiting_runs_share_one_request_and_its_answer(k):
    k.policy(ASK_TOUCH)
    runs = [k.start("run", "--wait", "30s", "--", "touch", "made") for _ in range(3)]
    for run in runs:
        assert "waiting for approval" in run.stderr.readline()
    k.resolve("--allow")
    for run in runs:
        ok(finish(run))
    assert k.json("approvals", "grants") == []


def test_a_wait_ends_in_denial(k):
    k.policy(ASK_TOUCH)
    refused(k("run", "--wait", "200ms", "--", "touch", "made"), 77, "nobody answered")
    assert [request["status"] for request in k.json("approvals", "list", "--all")] == ["expired"]
    held = k.start("run", "--wait", "30s", "--", "touch", "made")
    k.resolve("--deny", "--reason", "not today")
    refused(finish(held), 77, "not today")


def test_a_signal_ends_a_wait(k):
    k.policy(ASK_TOUCH)
    held = k.start("run", "--wait", "30s", "--", "touch", "made")
    eventually(k.pending)
    held.terminate()
    assert finish(held).returncode == 143
    eventually(lambda: not k.pending())


def test_grants_run_out_expire_and_can_be_revoked(k):
    k.policy(ASK_TOUCH)
    refused(k(*TOUCH), 75)
    k.resolve("--allow", "--uses", "2")
    assert [k(*TOUCH).returncode for _ in range(3)] == [0, 0, 75]
    k.resolve("--allow", "--for", "5s")
    ok(k(*TOUCH))
    time.sleep(5)
    refused(k(*TOUCH), 75)
    request = k.resolve("--allow", "--scope", "project")
    ok(k(*TOUCH))
    refused(k(*TOUCH, cwd=k.folder(k.base / "second")), 75)
    assert k.pending()[0]["id"] == request["id"] and k.pending()[0]["short_id"] != request["short_id"]
    ok(k("approvals", "revoke", request["short_id"]))
    refused(k(*TOUCH), 75)


def test_a_recorded_refusal_answers(k):
    k.policy(ASK_TOUCH)
    refused(k(*TOUCH), 75)
    request = k.resolve("--deny", "--scope", "project")
    assert [k(*TOUCH).returncode for _ in range(2)] == [77, 77]
    ok(k("approvals", "revoke", request["id"]))
    refused(k(*TOUCH), 75)


def test_answers_saved_at_one_moment_all_last_and_the_queue_is_capped(k):
    k.policy(ASK_TOUCH)
    k.write("many", "for n in $(seq 110); do touch $n; done")
    k("run", "--", "sh", "many")
    requests = k.pending()
    assert len(requests) == 100
    answers = [
        k.start("approvals", "resolve", request["short_id"], "--allow", "--scope", "project")
        for request in requests[:12] * 2
    ]
    assert sorted(finish(answer).returncode for answer in answers) == [0] * 12 + [125] * 12
    assert len(k.json("approvals", "grants")) == 12
    ok(k("audit", "verify"))


def test_a_bad_answer_changes_nothing(k):
    k.policy(ASK_TOUCH)
    for name in ("one", "two"):
        refused(k(*TOUCH, cwd=k.folder(k.base / name)), 75)
    first = k.pending()[0]
    for words, phrase in (
        (["nothing", "--allow"], "no request"),
        ([first["id"], "--allow"], "ambiguous"),
        (["", "--allow"], "no request"),
        ([first["short_id"]], "--allow"),
        ([first["short_id"], "--allow", "--deny"], "--allow"),
        ([first["short_id"], "--allow", "--scope", "projet"], "'project'"),
        ([first["short_id"], "--allow", "--uses", "0"], "--uses"),
    ):
        refused(k("approvals", "resolve", *words), 125, phrase)
    assert len(k.pending()) == 2
    ok(k("approvals", "resolve", first["short_id"], "--deny"))
    refused(k("approvals", "resolve", first["short_id"], "--allow"), 125, "already denied")


@pytest.mark.parametrize(
    "text, phrase",
    [
        ("rules: [{command: ls}]", "no decision"),
        ("rules: [{command: ls, decision: alow}]", "'allow'"),
        ("rules: [{command: ls, host: a, decision: deny}]", "exactly one"),
        ("rule: []", "'rules'"),
        ("rules: [{command: ls, decision: deny, match: [cat]}]", "does not match"),
        ("rules: [", "not valid YAML"),
        ("rules: [{command: 'a && b', decision: deny}]", "one simple command"),
    ],
)
def test_a_broken_policy_never_means_allow(k, text, phrase):
    k.policy(text)
    refused(k(*TOUCH), 125, "policy.yaml:1", phrase)
    assert not k.exists("made")


def test_policy_check_lists_every_match(k):
    path = k.policy(
        "rules:\n- {command: git, decision: allow}\n- {command: git push, decision: deny}\n"
        "- {tool: Web*, args: {url: 'https://docs.test/*'}, decision: allow}\n"
        "- {path: out/**, decision: allow}\n"
    )
    report = k.json("policy", "check", "--", "git", "-C", "x", "push")
    assert report["decision"] == "deny"
    assert [(match["file"], match["line"]) for match in report["matches"]] == [(str(path), 2), (str(path), 3)]
    for subject, decision in (
        (["--tool", "WebFetch", "--arg", "url=https://docs.test/a"], "allow"),
        (["--tool", "WebFetch", "--args", '{"url": "https://other.test/"}'], "ask"),
        (["--write", "out/a/b"], "allow"),
        (["--write", "out/../b"], "ask"),
        (["--host", "pypi.org:443", "--allow-host", "@pypi"], "allow"),
    ):
        assert k.json("policy", "check", *subject)["decision"] == decision


def test_policy_check_does_not_obey_an_untrusted_allow(k):
    k.write(".keepup/policy.yaml", "rules: [{host: a.test, decision: allow}]\n")
    report = k.json("policy", "check", "--host", "a.test")
    assert (report["decision"], report["matches"][0]["trusted"]) == ("ask", False)


def test_policy_test_runs_the_examples(k):
    example = (ROOT / "policy/examples/ask-before-publishing.yaml").read_text()
    k.policy(example)
    assert k.json("policy", "test")["passed"] == 6
    k.policy(example.replace("npm install", "npm publish"))
    result = k("policy", "test")
    assert result.returncode == 1 and "5 pass, 1 fail" in result.stdout


def test_policy_replay_counts_under_other_dials(k):
    k.ww("touch a || true; curl -s a.test || true; curl -s a.test || true", "-p", "read-only")
    run = k.records("run")[0]["run"]
    for profile, cost in (("read-only", (2, 0)), ("workspace-write", (1, 0)), ("ci", (0, 1)), ("locked-down", (0, 2))):
        report = k.json("policy", "replay", run, "--profile", profile)
        assert (report["prompts"], report["denials"]) == cost
    refused(k("policy", "replay", "nothing"), 125, "no run")
