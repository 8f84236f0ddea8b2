"""Rules about the requests and the pushes that go to an opened host."""

import pytest

from harness import eventually, finish, ok, refused
from terminal import Terminal

URL = "https://forge.test"
RULES = """rules:
- {id: open-prs, request: "POST forge.test/repos/*/*/pulls", decision: allow}
- {id: no-admin, request: "* forge.test/admin", decision: deny}
- {id: own-branches, push: "refs/heads/agent/*", decision: allow}
- {id: not-main, push: refs/heads/main, decision: deny, reason: main is reviewed}
"""
COMMIT = "echo $$ >> tracked; git commit -qam more"


@pytest.fixture(autouse=True)
def rules(k):
    k.policy(RULES)


def test_reads_pass_writes_ask_and_a_refusal_names_its_rule(forge):
    k = forge.k
    assert ok(forge.run(f"code {URL}/a; code -I {URL}/a; code -d x {URL}/repos/a/b/pulls")).split() == ["200"] * 3
    denied = forge.run(f"get --fail-with-body {URL}/admin/users")
    assert denied.returncode == 22 and "no-admin" in denied.stdout and "403" in denied.stderr
    refused(forge.run(f"get -fX DELETE {URL}/repos/a/b"), 22, "DELETE forge.test:443/repos/a/b")
    assert forge.writes() == ["POST /repos/a/b/pulls"]
    assert k.resolve("--allow")["kind"] == "request"
    ok(forge.run(f"get -fX DELETE {URL}/repos/a/b"))
    assert k.records("decision", kind="request", rule="open-prs")[0]["target"] == "POST forge.test:443/repos/a/b/pulls"


def test_a_request_is_held_until_it_is_answered(forge):
    k = forge.k
    script = f"curl -sS --oauth2-bearer $FORGE_TOKEN -d body {URL}/issues"
    held = k.start("run", "-p", "forge", *forge.flags, "--wait", "1m", "--", "sh", "-c", script)
    eventually(k.pending)
    assert forge.requests == []
    k.resolve("--allow")
    assert ok(finish(held)) == "served\n" and forge.last.body == b"body"


def test_no_spelling_walks_round_a_rule(forge):
    paths = "/a/../admin /%61dmin //admin /ADMIN/ /admin;x /a/%2e%2e/admin /a/..%2fadmin /a/..%252fadmin /a/..;/admin"
    tries = [f"'{URL}{path}'" for path in paths.split()]
    tries += [
        f"-H 'Host: other.test' {URL}/a",
        f"-H 'Host: forge.test:444' {URL}/a",
        f"-d x {URL}/repos/a/b/pulls/../hooks",
        f"-d x {URL}/repos/a/b/pulls/1/merge",
        f"-d x -H 'X-HTTP-Method-Override: DELETE' {URL}/repos/a/b/pulls",
        f"'{URL}/a?_method=DELETE'",
        f"-X TRACE {URL}/a",
    ]
    assert forge.run("\n".join(f"code {one}" for one in tries)).stdout.split() == ["403"] * len(tries)
    framed_twice = f"code -d x -H 'Transfer-Encoding: chunked' -H 'Content-Length: 1' {URL}/repos/a/b/pulls"
    assert forge.run(f"{framed_twice}; code --request-target {URL}/admin {URL}").stdout.split() == ["400"] * 2
    assert forge.requests == []
    ok(forge.run(f"get -f {URL}/admin/../a/b%2Fc"))
    assert forge.requests[0][1] == "/a/b%2Fc"


def test_a_rule_alone_opens_a_host_for_its_requests_and_no_others(forge):
    k = forge.k
    k.policy("rules: [{request: GET other.test/public/**, decision: allow}]\n")
    assert ok(k.ww("curl -sS https://other.test/public/a", *forge.flags)) == "served\n"
    refused(k.ww("curl -fsS https://other.test/private", *forge.flags), 22, "other.test:443")
    assert len(forge.requests) == 1


def test_an_opened_host_is_not_reached_under_another_name(forge):
    flags = ("--allow-host", "other.test")
    assert forge.run(f"get --connect-to ::other.test: {URL}/admin", *flags).returncode != 0
    assert forge.requests == []


def test_check_replay_and_learn(forge):
    k = forge.k
    for flag, target, decision in [
        ("--request", f"POST {URL}/repos/a/b/pulls", "allow"),
        ("--request", "GET forge.test/a/../admin", "deny"),
        ("--request", "DELETE forge.test/a", "ask"),
        ("--push", "forge.test/app.git refs/heads/main", "deny"),
        ("--push", "refs/heads/agent/a", "allow"),
        ("--sign", "commit", "ask"),
    ]:
        assert k.json("policy", "check", flag, target)["decision"] == decision, target
    refused(k("policy", "check", "--request", "forge.test"), 125, "--request", "POST api.example.com")
    forge.run(f"get -fd x {URL}/issues")
    k.resolve("--allow")
    ok(forge.run(f"get -fd x {URL}/issues"))
    learned = ok(k("profile", "learn", "last", "--name", "learned")) + k.read(".keepup/profiles/learned.yaml")
    assert "POST forge.test:443/issues" in learned and "forge" in learned.partition("credentials")[2]
    stricter = k.write(k.base / "stricter.yaml", "rules: [{request: POST forge.test/issues, decision: deny}]\n")
    assert "POST forge.test:443/issues" in k("policy", "replay", "last", "-p", "forge", "--policy", stricter).stdout


def test_git_fetches_and_pushes_its_own_branches_and_never_main(forge):
    forge.repository()
    ok(forge.run(f"git clone -q {URL}/app.git /tmp/a; {COMMIT}; git push origin HEAD:agent/one; git fetch"))
    for refs in ("main", "+main", ":main", "main HEAD:agent/two"):
        refused(forge.run(f"git push --no-verify origin {refs}"), 1, "remote rejected", "main is reviewed", "not-main")
    assert forge.branches() == ["agent/one", "main"]
    assert forge.writes().count("POST /app.git/git-receive-pack") == 1


def test_a_push_over_a_mebibyte(forge):
    forge.repository()
    ok(forge.run("head -c 5M /dev/urandom > large; git add large; git commit -qm large"))
    refused(forge.run("git push origin main"), 1, "main is reviewed")
    ok(forge.run("git push origin HEAD:agent/large"))
    assert forge.branches() == ["agent/large", "main"]


def test_a_push_says_what_it_does_to_each_ref(forge):
    k = forge.k
    forge.repository()
    push = "git push -f origin HEAD:agent/a"
    for script in (push, f"{COMMIT}; {push}", f"git commit -q --amend -m other; {push}", "git push origin :agent/a"):
        ok(forge.run(script))
    changes = [record["args"][1] for record in k.records("decision", kind="push")]
    assert changes == ["creation", "fast-forward", "rewrite", "deletion"]


def test_an_answer_for_a_ref_does_not_cover_losing_its_commits(forge):
    k = forge.k
    forge.repository()
    push = "git push -f origin HEAD:topic"
    refused(forge.run(push), 1, "refs/heads/topic")
    k.resolve("--allow", "--scope", "project")
    ok(forge.run(f"{push}; {COMMIT}; {push}; {COMMIT}; {push}"))
    assert len([record for record in k.records("decision", kind="push") if record["args"][1] == "fast-forward"]) == 2
    refused(forge.run("git push origin :topic"), 1, "refs/heads/topic")
    k.resolve("--deny")
    refused(forge.run(f"git commit -q --amend -m other; {push}"), 1, "refs/heads/topic")
    k.resolve("--allow")
    ok(forge.run(push))


def test_the_prompt_shows_the_commits_and_the_opened_hosts(forge):
    k = forge.k
    forge.repository()
    terminal = Terminal(k, "run", "-p", "forge", *forge.flags, "--", "git", "push", "origin", "HEAD:topic")
    for text in ("forge.test:443/app.git refs/heads/topic", "creation", k.host("git rev-parse HEAD").strip()):
        terminal.expect(text)
    terminal.expect("opened for forge.test:443")
    terminal.answer("y")
    assert terminal.status() == 0 and "topic" in forge.branches()


def test_a_push_in_disguise_is_refused(forge):
    forge.k.policy(RULES + "- {request: '* forge.test', decision: allow}\n")
    line = f"{'0' * 40} {'1' * 40} refs/heads/main"
    forge.k.write("push", f"{len(line) + 4:04x}{line}0000")
    tries = [f"--data-binary @push '{URL}/app.git/{end}'" for end in ("git-receive-pack", "git-receive-pack?a")]
    tries += [f"--data-binary @push '{URL}/app.git/{end}'" for end in ("git-receive-%70ack", "git-receive-pack/")]
    tries += [f"--data-binary @push.gz -H 'Content-Encoding: gzip' {URL}/app.git/git-receive-pack"]
    script = "gzip -k push\n" + "\n".join(f"code {one}" for one in tries)
    assert forge.run(script).stdout.split() == ["403"] * len(tries)
    assert forge.requests == []


def test_a_compressed_push_is_decided_by_its_refs(forge):
    forge.repository()
    ok(forge.run("git push origin HEAD:agent/a"))
    head = forge.k.host("git rev-parse HEAD").strip()
    for ref in ("main", "agent/a"):
        line = f"{head} {'0' * 40} refs/heads/{ref}"
        headers = "-H 'Content-Encoding: gzip' -H 'Content-Type: application/x-git-receive-pack-request'"
        post = f"code --data-binary @- {headers} {URL}/app.git/git-receive-pack"
        status = forge.run(f"printf '{len(line) + 4:04x}{line}0000' | gzip | {post}").stdout
        assert status.strip() == ("403" if ref == "main" else "200")
    assert forge.branches() == ["main"]


def test_a_post_is_a_read_only_if_all_of_it_says_so(forge):
    forge.define("from: {env: FORGE_TOKEN}, reads: /search/*")
    lfs = "-H 'Content-Type: application/vnd.git-lfs+json'"
    reads = [f"-d x {URL}/search/code", f"{lfs} -d '{{}}' {URL}/a/locks/verify"]
    writes = [
        f"-d x {URL}/search/code/index",
        f"{lfs} -d '{{\"text\": 1}}' {URL}/a/info/lfs/locks/verify",
        f"-d '0000&text=1' {URL}/a/git-upload-pack",
        f'-d \'{{"operation": "download"}}\' {URL}/a/objects/batch',
    ]
    assert forge.run("\n".join(f"code {one}" for one in reads + writes)).stdout.split() == ["200"] * 2 + ["403"] * 4


def test_git_lfs_downloads_freely_and_asks_once_to_upload(forge):
    k = forge.k
    forge.repository()
    k.host(
        """git lfs install; git lfs track '*.bin'; echo one > a.bin; echo two > b.bin
           git add -A; git commit -qm files"""
    )
    refused(forge.run("git push origin HEAD:agent/files"), 1, "objects/batch")
    assert forge.objects == {}
    k.resolve("--allow")
    ok(forge.run("git push origin HEAD:agent/files"))
    assert ok(forge.run(f"git clone -qb agent/files {URL}/app.git /tmp/a; cat /tmp/a/*.bin")) == "one\ntwo\n"


def test_a_remote_that_is_written_for_ssh_works_with_a_credential(forge):
    forge.repository()
    assert "refs/heads/main" in ok(forge.run("git ls-remote git@forge.test:app.git"))


def test_push_rules_that_cannot_hold_are_pointed_out(forge):
    forge.repository()
    forge.k.policy("rules: [{id: not-main, push: refs/heads/main, decision: deny}]\n")
    assert "not-main is not enforced" in forge.k.ww("true", "--allow-host", "forge.test").stderr
    assert "not enforced" not in forge.run("true").stderr
