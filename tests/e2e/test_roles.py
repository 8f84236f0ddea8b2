"""Roles and signed records, with real keys."""

import json

import pytest

from harness import finish, ok, refused
from team import ORDINARY, Team

ROLES = ["stranger", "member", "admin", "owner"]
OWNERS_ONLY = [
    "extends: workspace-write",
    "network: open",
    "additional_directories: [out]",
    "env: {inherit: [TOKEN]}",
    "network: gated\nroutes: {m: {upstream: 'https://a.test', secret: KEY, base_url_env: URL}}",
    "tools: [deploy_site]",
    "tools: ['*_site']",
    "policy: {defaults: {tool: allow}}",
    "policy: {rules: [{path: src, decision: allow}]}",
    "network: {mode: gated, allowed_domains: ['*']}",
]


@pytest.fixture
def team(k):
    return Team(k)


@pytest.mark.parametrize("who", ROLES)
def test_every_role_against_every_action(team, who):
    def attempt(least, action, *words):
        allowed = ROLES.index(who) >= ROLES.index(least)
        assert team(who, action, *words).returncode == (0 if allowed else 77), (action, words)
        assert team.logged(action)[-1] == (None if who == "stranger" else who, "done" if allowed else "refused")
        if not allowed and action in ("publish", "activate"):
            ok(team("owner", action))

    for least, text in (("admin", ORDINARY), ("owner", "extends: workspace-write")):
        team.draft(text)
        ok(team("owner", "test"))
        ok(team.k("draft", "review", "agent"))
        attempt("member", "test")
        attempt("owner", "test", "--allow-writes")
        attempt("owner", "test", "--allow-secrets")
        attempt(least, "publish")
        attempt(least, "activate")
    assert len(team.k.json("draft", "history", "agent")) == 4
    team.draft(ORDINARY + "provenance: {author: someone}")
    attempt("admin", "discard")
    assert team.k.exists(".keepup/profiles/agent.yaml") == (who in ("stranger", "member"))
    team.draft()
    attempt("member", "discard")
    ok(team.run("touch made"))


def test_a_member_cannot_discard_what_another_tested_or_committed(team):
    team.draft()
    ok(team("admin", "test"))
    refused(team("member", "discard"), 77, "a draft of admin")
    kept = json.loads(ok(team("admin", "discard", "--json")))["path"]
    assert team.k.read(kept) == ORDINARY
    team.draft()
    team.k.host("git add -A")
    refused(team("member", "discard"), 77, "someone else")
    ok(team("member", "test"))
    ok(team("member", "discard"))


def test_what_only_an_owner_can_approve(team):
    for text in OWNERS_ONLY:
        team.draft(text)
        ok(team("member", "test"))
        refused(team("admin", "publish"), 77, "only an owner")
        ok(team("owner", "publish"))
    team.release("tools: [Read, 'mcp__docs__*']\nnetwork: {mode: gated, allowed_domains: ['*.docs.test']}")


@pytest.mark.parametrize(
    "clone", ["git clone -q . ../ci", "git clone -q --depth 1 -c core.autocrlf=true file://$PWD ../ci"]
)
def test_another_checkout_runs_the_active_version_with_no_prompt(team, servers, clone):
    k, port = team.k, servers.http()
    k.write(".keepup/policy.yaml", "rules: [{command: make, decision: allow}]")
    version = team.release(
        f"extends: ci\npolicy: .keepup/policy.yaml\nnetwork: {{allowed_domains: ['files.test:{port}']}}", "owner"
    )
    team.draft("extends: full-access")
    k.host(f"git add -A && git commit -qm published && {clone}")
    options = {"cwd": k.base / "ci", "env": {"XDG_STATE_HOME": str(k.base / "ci-state")}}
    k.folder(k.base / "ci-state")
    assert ok(team.run(f"curl -s files.test:{port}", "--add-host", "files.test:127.0.0.1", **options)) == "served\n"
    sandbox = k.json("audit", "show", "--kind", "network", **options)[0]["sandbox"]
    assert (sandbox["profile"], sandbox["version"], sandbox["mode"]) == ("agent", version, "workspace-write")
    (k.config / "roster.yaml").unlink()
    assert team.run(**options).returncode == 75
    ok(k("daemon", "stop", **options))


def test_history_and_going_back(team):
    first = team.release(ORDINARY + "model: one")
    second = team.release(ORDINARY + "model: two\nbudget: {max_tokens: 9}")
    record = json.loads(team.record(3).read_text())
    assert (record["version"], record["replaces"], record["actor"]["name"]) == (second, first, "admin")
    assert record["test"]["passed"] and record["budget"] == {"max_tokens": 9}
    assert record["grants"]["allowed_domains"] == ["docs.test"] and "model" in [line["key"] for line in record["diff"]]
    refused(team("admin", "publish"), 125, "already published")
    refused(team("admin", "activate", "zzz"), 125, "zzz")
    ok(team("admin", "activate", first[:8]))
    assert ok(team.run("echo $KEEPUP_MODEL")) == "one\n"
    history = team.k.json("draft", "history", "agent")
    assert [(one["version"], one["active"], one["verified"]) for one in history[2:]] == [
        (second, False, True),
        (second, False, True),
        (first, True, True),
    ]
    team.k.host(f"ssh-keygen -Y check-novalidate -n keepup -s {team.record(1)}.sig < {team.record(1)}")


def test_the_machine_grants_its_folders_and_secrets(team):
    k = team.k
    k.write(k.home / "data/file")
    team.release(
        "readable_directories: [~/data]\nenv: {inherit: [TOKEN]}\nnetwork: {mode: gated, allowed_domains: [a.test]}",
        "owner",
    )
    script, env = "cat ~/data/file; echo $TOKEN", {"TOKEN": "t"}
    assert team.run(script, env=env).returncode == 75
    assert k.resolve("--allow")["args"] == [f"mount:ro:{k.home}/data", "env:TOKEN"]
    assert ok(team.run(script, env=env)) == "content\nt\n"
    allowing = "rules: [{escalation: 'mount:ro:*/data', decision: allow}, {escalation: 'env:TOKEN', decision: allow}]"
    k.write(".keepup/policy.yaml", allowing)
    assert team.run(script, env=env).returncode == 75
    k.host("rm .keepup/policy.yaml")
    k.policy(allowing)
    assert ok(team.run(script, env=env)) == "content\nt\n"


def test_a_signature_does_not_lift_a_stricter_default_of_the_machine(team):
    k = team.k
    team.release("extends: read-only\npolicy: {defaults: {command: allow}}")
    ok(team.run())
    k.policy("defaults: {command: deny}")
    refused(team.run(), 75, "default:command:allow")
    assert k.resolve("--allow")["args"] == ["default:command:allow"]
    ok(team.run())


def assert_rejected(team, phrase, **options):
    refused(team.run(**options), 77, phrase)
    assert phrase in team.k.records("decision", decided_by="roster", decision="deny")[-1]["reason"]
    assert phrase in ok(team.k("draft", "history", "agent", **options))


def test_a_member_cannot_raise_their_own_role(team, system):
    team.draft()
    ok(team("member", "test"))
    team.roster(team.k.workspace / ".keepup", member="owner")
    refused(team("member", "publish"), 77, "roster.yaml is ignored", "has the role member")
    # On a machine whose roster is theirs to edit they can sign, but nobody else's roster agrees.
    team.roster(member="owner")
    team.release(who="member")
    ok(team.run())
    team.roster(system)
    assert_rejected(team, "is a member")
    refused(team("member", "activate"), 77, "has the role member")
    assert team.logged("activate") == [("member", "done"), ("member", "refused")]


def test_a_public_key_alone_is_not_an_identity(team):
    team.draft()
    ok(team("member", "test"))
    team.k.host(f"cd {team.keys}; cp owner.pub member.pub; mv owner.pub claimed.pub")
    for key in ("member", "claimed.pub"):
        assert team(key, "publish").returncode in (77, 125) and team(key, "test", "--allow-writes").returncode in (
            77,
            125,
        )
    assert not team.record(1).exists()
    ok(team("owner", "publish"))


def test_the_key_is_found_as_git_would_find_it(team):
    k = team.k
    team.draft()
    refused(k("draft", "test", "agent"), 77, "--key")
    k.host(f"mkdir ~/.ssh; cp {team.keys}/member* ~/.ssh; keepup draft test agent")
    k.host(f"git config --global user.signingkey {team.keys}/admin.pub; keepup draft publish agent")
    k.host(
        f"""git config --global user.signingkey "key::$(cat {team.keys}/owner.pub)"
               ssh-agent sh -c 'ssh-add -q {team.keys}/owner; keepup draft activate agent'"""
    )
    assert [record["actor"]["name"] for record in k.records("draft", outcome="done")] == ["member", "admin", "owner"]


@pytest.mark.parametrize(
    "tampering, phrase",
    [
        ("sed -i s/docs.test/evil.test/ 0001.json", "was edited"),
        ('sed -i \'s/"admin"/"owner"/\' 0002.json', "edited or forged"),
        ("rm 0001.json.sig", "edited or forged"),
        ("rm 0002.json.sig; ssh-keygen -q -Y sign -n keepup -f $KEYS/member 0002.json", "edited or forged"),
        ("rm 0002.json.sig; ssh-keygen -q -Y sign -n git -f $KEYS/admin 0002.json", "edited or forged"),
        ("cp 0002.json 0003.json; cp 0002.json.sig 0003.json.sig", "renamed"),
        ("echo '<<<<<<< HEAD' >> 0002.json", "damaged"),
    ],
)
def test_a_forged_or_edited_record(team, tampering, phrase):
    team.release()
    ok(team.run())
    team.k.host(tampering, cwd=team.record(1).parent, env={"KEYS": str(team.keys)})
    assert_rejected(team, phrase)


def test_a_record_copied_from_another_project(team):
    team.release()
    team.k.host("git init -q ../other; cp -r .keepup ../other; git -C ../other commit -q --allow-empty -m other")
    assert_rejected(team, "another project", cwd=team.k.base / "other")
    ok(team.run())


def test_a_key_that_leaves_the_roster_takes_its_records_along(team):
    team.release("extends: workspace-write", "owner")
    ok(team.k("up", "box", "-p", "agent"))
    team.roster(owner="admin")
    assert_rejected(team, "only an owner can approve")
    team.roster(owner=None, admin="owner")
    assert_rejected(team, "is not in")
    assert team.k("exec", "box", "--", "true").returncode == 77
    refused(team("owner", "activate"), 77, "is not in")
    team.release("extends: workspace-write", "admin")
    ok(team.run())


def test_two_people_publishing_at_once(team):
    k = team.k
    team.draft()
    ok(team("member", "test"))
    racing = [k.start("draft", "publish", "agent", "--key", team.keys / who) for who in ("admin", "owner")]
    assert sorted(finish(process).returncode for process in racing) == [0, 125]
    assert (
        sorted(outcome for _, outcome in team.logged("publish")) == ["done", "refused"] and not team.record(2).exists()
    )

    # From two checkouts: the second to arrive meets a conflict, and then a base that has moved.
    k.host("git add -A; git commit -qm one; git clone -q . ../second")
    second = {"cwd": k.base / "second"}
    for model, options in (("a", {}), ("b", second)):
        k.host(f"echo 'model: {model}' >> .keepup/profiles/agent.yaml", **options)
        ok(team("admin", "test", **options))
        ok(team("admin", "publish", **options))
        k.host("git add .keepup/published; git commit -qm two", **options)
    assert "CONFLICT" in k.complete(["git", "pull", "--no-rebase"], **second).stdout
    k.host("git checkout --theirs .keepup/published", **second)
    refused(team("admin", "publish", **second), 125, "base has moved")
    ok(team("admin", "test", **second))
    ok(team("admin", "publish", **second))


@pytest.mark.parametrize(
    "text, phrase",
    [
        ("people: [{name: a, role: boss, key: KEY}]", "unknown role"),
        ("people: [{name: a, role: admin, key: ~/.ssh/id.pub}]", "not an SSH public key"),
        ("people: [{name: a, role: admin, key: KEY}, {name: b, role: owner, key: KEY}]", "already"),
        ("peple: []", "did you mean 'people'"),
    ],
)
def test_a_bad_roster_is_never_taken_for_none(team, text, phrase):
    team.release()
    team.k.write(team.k.config / "roster.yaml", text.replace("KEY", (team.keys / "admin.pub").read_text().strip()))
    refused(team("admin", "activate"), 125, "roster.yaml:1", phrase)
    refused(team.run(), 125, "roster.yaml:1", phrase)
