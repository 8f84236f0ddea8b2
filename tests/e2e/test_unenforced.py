"""A restriction is enforced, refused, or warned of by name."""

import json

import pytest

from harness import ok, refused

NO_BREAK = "\u00a0"


@pytest.mark.parametrize("pattern", ["'*.pem'", "src/**/*.lock", "not-there-yet"])
def test_a_path_rule_that_a_writable_mount_would_pass(anyone, pattern):
    anyone.policy(f"rules: [{{id: keep, path: {pattern}, decision: deny}}]")
    refused(anyone.ww("true"), 0, "the rule keep", "is not enforced")
    assert anyone.ro("true").stderr == ""


def test_a_plain_path_rule_holds_in_every_writable_mount(anyone):
    data = anyone.folder(anyone.base / "data")
    for folder in (data, anyone.workspace):
        anyone.write(folder / "kept", "kept\n")
    anyone.policy(f"rules: [{{path: {data}/kept, decision: deny}}, {{path: kept, decision: deny}}]")
    result = anyone.ww(
        f"! echo x > kept; ! echo x > {data}/kept; ! rm {data}/kept; touch {data}/new", "--writable", data
    )
    assert ok(result) == "" and "not enforced" not in result.stderr and anyone.read(data / "kept") == "kept\n"


def test_a_host_rule_with_an_open_network(k):
    k.policy("rules: [{id: away, host: blocked.test, decision: deny}]")
    refused(k.ww("true", "--network", "open"), 0, "the rule away", "is not enforced")
    assert k.ww("true").stderr == ""


def test_what_is_tightened_after_up(anyone):
    anyone.write("kept")
    anyone.profile("mine", "extends: workspace-write\n")
    ok(anyone("up", "dev", "-p", "mine"))
    assert anyone("exec", "dev", "--", "true").stderr == ""
    anyone.policy("rules: [{id: keep, path: kept, decision: deny}, {command: id, decision: deny}]")
    refused(anyone("exec", "dev", "--", "true"), 0, "the rule keep", "is not enforced", "down and up")
    assert anyone("exec", "dev", "--", "sh", "-c", "echo id | sh").returncode != 0
    anyone.profile("mine", "extends: read-only\n")
    refused(anyone("exec", "dev", "--", "true"), 0, "tightened", "workspace-write")


def test_hiding_a_tracked_file(anyone):
    anyone.repository()
    anyone.write("loose")
    refused(anyone.ww("test ! -s tracked", "--hide", "tracked"), 0, "tracked is tracked by git", "git show")
    assert anyone.ww("test ! -s loose", "--hide", "loose").stderr == ""


def test_a_hide_that_matches_nothing(anyone):
    anyone.write("secrets/key")
    refused(anyone.ww("true", "--hide", "secret/*"), 0, "--hide", "'secret/*' matches nothing")
    anyone.profile("mine", "hide: [secret]\n")
    refused(anyone.ww("true", "-p", "mine"), 0, "mine.yaml:1", "'secret' matches nothing")
    assert anyone.ww("true", "--hide", "secrets/*").stderr == ""


@pytest.mark.parametrize(
    "profile",
    [
        "policy: {rules: [{command: git_push, decision: deny}]}",
        "policy: {rules: [{command: rm, with: [-rf_], decision: deny}]}",
        "policy: {rules: [{path: my_files, decision: deny}]}",
        "policy: {rules: [{tool: Bash_, decision: deny}]}",
        "tools: {deny: [Bash_]}",
        "hide: [my_files]",
        "network: {denied-domains: [blocked.test_]}",
    ],
)
def test_a_no_break_space_in_a_pattern_is_named(k, profile):
    k.write("my files")
    k.profile("pasted", profile.replace("_", NO_BREAK).replace("denied-", "denied_"))
    result = k.ww("true", "-p", "pasted")
    assert "pasted.yaml:1" in result.stderr and ("U+00A0" in result.stderr or result.returncode == 125)
    k.profile("typed", profile.replace("_]", "]").replace("_,", ",").replace("_", " ").replace("denied-", "denied_"))
    result = k.ww("true", "-p", "typed")
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("pasted", [f"git{NO_BREAK}push", "git\u202fpush", "git \u200bpush", f"git push{NO_BREAK}"])
def test_a_pasted_command_rule_restricts_as_it_looks_and_allows_no_more(k, pasted):
    def decision(rule, *words):
        k.policy(f"defaults: {{command: ask}}\nrules: [{{command: {pasted}, decision: {rule}}}]")
        return k("policy", "check", "--json", "--", *words).stdout

    assert json.loads(decision("deny", "git", "push"))["decision"] == "deny"
    assert json.loads(decision("deny", "git", "pull"))["decision"] == "ask"
    assert json.loads(decision("allow", "git", "push"))["decision"] == "ask"
