"""What each release stored opens, whole, in this one. A folder of tests/fixtures is never edited once released."""

import json

import pytest

from harness import ok, refused
from releases import RELEASES, own_settings, project_at_the_fixed_place, restore

# Histories, set-ups, logins and cursors came with 0.2.0.
since_0_2 = pytest.mark.parametrize(
    "stored",
    [release for release in RELEASES if release.name != "0.1.0"],
    ids=lambda folder: folder.name,
    indirect=True,
)


def holds(now, then):
    """A later release may add members, and may not change or drop any."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    return len(now) == len(then) and all(map(holds, now, then)) if isinstance(then, list) else now == then


@pytest.fixture
def k(programs):
    with project_at_the_fixed_place(programs) as project:
        yield project


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def stored(request, k):
    return restore(k, request.param)


def test_the_database_opens_whole_and_takes_more(k, stored):
    assert holds(k.records(), stored["records"]) and holds(k.json("approvals", "grants"), stored["grants"])
    assert [one["id"] for one in k.json("approvals", "list", "--all")] == stored["requests"]
    ok(k.ro("true"))
    assert k.json("audit", "verify", "--head", stored["records"][-1]["hash"])["ok"]


def test_profiles_policies_and_signed_records_mean_the_same(k, stored):
    assert holds(k.json("draft", "history", "agent"), stored["history"])
    assert k.json("draft", "review", "agent")["version"] == stored["history"][-1]["version"]
    assert ok(k.ww("echo $KEEPUP_MODEL", "-p", "agent")) == "m1\n"
    assert k.json("policy", "check", "-p", "deps", "--host", "docs.test")["decision"] == "allow"
    assert k.json("policy", "check", "--", "git", "push")["decision"] == "ask"


@since_0_2
def test_saved_answers_still_decide(k, stored):
    k.ww("curl -s one.test || curl -s two.test", "--add-host=one.test:127.0.0.1")
    decided = k.json("audit", "show", "--run", "last", "--kind", "network")
    assert {(one["target"], one["decision"]) for one in decided if one["decided_by"] == "grant:tester"} == {
        ("one.test:80", "allow"),
        ("two.test:80", "deny"),
    }


@since_0_2
def test_rules_on_logins_and_every_profile_mean_the_same(k, stored):
    for flag, target, decision in (
        ("--request", "POST forge.test/issues", "allow"),
        ("--request", "GET forge.test/admin", "deny"),
        ("--push", "refs/heads/agent/one", "allow"),
        ("--push", "refs/heads/main", "deny"),
        ("--sign", "commit", "allow"),
        ("--sign", "tag", "ask"),
    ):
        assert k.json("policy", "check", "-p", "forge", flag, target)["decision"] == decision, target
    assert own_settings(k) == stored["profiles"]


@since_0_2
def test_a_step_can_be_shown_and_undone(k, stored):
    assert holds(k.json("history", "--all"), stored["steps"])
    assert ok(k("diff", stored["undo"]["run"])) == stored["undo"]["patch"]
    ok(k("undo", stored["undo"]["run"]))
    assert k.read("notes") == "one\ntwo\nthree\n" and not k.exists("made") and not k.exists("link")
    assert k.host("./tool; git log -1 --format=%s; git status --short -uno") == "signed\n"


@since_0_2
def test_a_stage_can_be_shown_and_applied(k, stored):
    run = stored["apply"]["run"]
    assert ok(k("diff", run)) == stored["apply"]["patch"] and not k.exists("added")
    k.write("notes", "zero\n" + k.read("notes"))
    ok(k("apply", run))
    assert (k.read("notes"), k.read("added")) == ("zero\nfirst\ntwo\nthird\n", "new\n")
    assert k.host("git fsck --no-dangling; git log -1 --format=%s --branches='keepup/*'") == "added\n"
    refused(k("apply", run), 125)
    assert ok(k.ww("head -1 notes", "-p", "staged")) == "zero\n"


@since_0_2
def test_what_a_project_keeps_is_still_there(k, stored):
    assert ok(k("logs", "web")) == "serving\n"
    assert ok(k.ww("cat ~/.cache/download", "-p", "deps")) == "kept\n"
    assert ok(k("agent", "helper")) == "2\n"
    assert ok(k.ww("cat vendor/copy; echo $COLOUR", "-p", "suite")) == "one\ngreen\n"


@since_0_2
def test_an_export_goes_on_from_its_cursor(k, stored):
    lines = ok(k("audit", "export", "--cursor-file", k.home / "audit.cursor")).splitlines()
    rest = [record for record in stored["records"] if record["seq"] > stored["exported"]]
    assert rest and holds([json.loads(line) for line in lines], rest)
