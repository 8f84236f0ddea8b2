"""What each release stored opens, whole, in this one. A folder of tests/fixtures is never edited once released."""

import json
import shutil
import subprocess

import pytest

from harness import ROOT, ok

RELEASES = sorted((ROOT / "tests/fixtures").iterdir())


def holds(now, then):
    """A later release may add members, and may not change or drop any."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    return len(now) == len(then) and all(map(holds, now, then)) if isinstance(then, list) else now == then


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def stored(request, k):
    for name, folder in (("state", k.state), ("config", k.config)):
        shutil.copytree(request.param / name, folder, dirs_exist_ok=True)
    shutil.copy(request.param / "project.bundle", k.base)
    subprocess.run(["chown", "-R", "tester:", k.base], check=True)
    k.host("git clone -q ../project.bundle .")
    return json.loads((request.param / "expected.json").read_text())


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
