"""A staged run works on a copy, and nothing of it lands until it is applied."""

import time

import pytest

from harness import finish, ok, refused
from trees import kinds, lived_in_repository, snapshot


def stage(k, script, *flags):
    ok(k.ww(script, "--stage", *flags))
    return k.json("history")[0]["run"]


def test_nothing_lands_until_it_is_applied(anyone):
    k = anyone
    lived_in_repository(k)
    before = snapshot(k.workspace, objects=True)
    status = k.host("git --no-optional-locks status --short; pwd")
    result = k.ww("git status --short; pwd; rm -r src/deep notes; echo new > src/1.txt; mkdir made", "--stage")
    [step] = k.json("history")
    assert result.stdout == status and f"keepup apply {step['run']}" in result.stderr and step["staged"]
    assert snapshot(k.workspace, objects=True) == before
    assert kinds(k) == {"src/deep/long.txt": "deleted", "notes": "deleted", "src/1.txt": "modified", "made": "added"}
    refused(k("undo"), 125, "keepup discard")
    ok(k("apply"))
    assert k.read("src/1.txt") == "new\n" and k.exists("made") and not k.exists("src/deep")
    refused(k("apply"), 125, "no staged changes")
    ok(k("undo"))
    assert snapshot(k.workspace, objects=True) == before


def test_several_agents_at_once(k):
    k.host("seq 20 > file")
    agents = [
        k.start_ready(f"sed -i {line}s/.*/{name}/ file; touch {name}; echo ready; read word; ls", "--stage")
        for name, line in (("a", 2), ("b", 18), ("c", 2))
    ]
    for name, agent in zip("abc", agents):
        agent.stdin.write("go\n")
        assert ok(finish(agent)) == f"{name}\nfile\n"
    c, b, a = (step["run"] for step in k.json("history"))
    ok(k("apply", a))
    ok(k("apply", b))
    merged = snapshot(k.workspace)
    assert k.read("file") == k.host("seq 20 | sed -e 2s/.*/a/ -e 18s/.*/b/")
    refused(k("apply", c), 1, "conflict in file")
    assert snapshot(k.workspace) == merged
    ok(k("apply", c, "--", "c"))
    assert k.exists("c") and kinds(k, c) == {"file": "modified"}
    ok(k("discard", c))
    assert not any(step["staged"] for step in k.json("history"))


def test_commits_arrive_as_a_branch(k):
    k.repository()
    head = k.host("git rev-parse HEAD")
    run = stage(k, "echo two > tracked; git commit -qam second; git gc -q; echo three > tracked; git commit -qam third")
    assert k.host("git log --all --format=%s") == "first\n"
    ok(k("apply"))
    assert k.host(f"git fsck --strict 2>&1; git log --format=%s keepup/{run}") == "third\nsecond\nfirst\n"
    assert k.host("git rev-parse HEAD") == head and k.read("tracked") == "three\n"


def test_a_forged_object_does_not_arrive(k):
    k.repository()
    forge = """echo two > tracked; git commit -qam second
    path() { echo .git/objects/$(echo $1 | sed 's|..|&/|'); }
    good=$(path $(git rev-parse HEAD:tracked)); rm -f $good; cp $(path $(echo evil | git hash-object -w --stdin)) $good
    """
    run = stage(k, forge)
    before = snapshot(k.workspace, objects=True)
    refused(k("apply"), 125, "cannot be brought")
    assert snapshot(k.workspace, objects=True) == before
    ok(k("apply", run, "--", "."))
    assert k.read("tracked") == "two\n" and "keepup/" not in k.host("git branch")


def test_a_protected_path_in_a_stage_is_asked_about(k):
    k.repository()
    stage(k, "mkdir -p sub/.vscode; touch sub/.vscode/tasks.json plain")
    refused(k("apply"), 75, "sub/.vscode/tasks.json")
    assert not k.exists("plain")
    refused(k("apply", "-a", "never"), 77, "stays in the stage")
    assert k.exists("plain") and not k.exists("sub")
    k.resolve("--allow")
    ok(k("apply"))
    assert k.exists("sub/.vscode/tasks.json")
    assert k.records("decision", kind="fileWrite", decision="allow", tool="keepup apply")


@pytest.mark.parametrize("pause", [0, 1], ids=["at once", "after the copy is checked"])
def test_a_stage_leaves_nothing_for_the_host_or_the_next(k, pause):
    k.repository()
    k.host("echo build/ > .gitignore; mkdir build; echo built > build/out; echo made-up > .env")
    mark = k.base / "ran"
    stage(
        k,
        f"""test "$(cat build/out .env)" = built; echo changed > build/out; touch build/new made
        git config core.fsmonitor 'touch {mark}' || true; echo 'touch {mark}' > .git/hooks/post-index-change || true
        mkdir -p closed/inner; chmod 0 closed; git branch left
        touch -r tracked /tmp/time; echo ONE > tracked; touch -r /tmp/time tracked""",
        "-a",
        "never",
    )
    time.sleep(pause)
    look = "cat tracked build/* .git/config; ls -A . .git/hooks; git branch"
    assert ok(k.ww(look, "--stage")) == k.host(look)
    ok(k("apply"))
    k.host("git status; git add tracked")
    assert k.exists("made") and k.host("cat build/* .env") == "built\nmade-up\n" and not mark.exists()


def test_a_named_sandbox_can_be_staged(k):
    ok(k("up", "dev", "--stage"))
    for name in ("one", "two"):
        ok(k("exec", "dev", "--", "touch", name))
    refused(k("discard", "dev"), 125, "keepup down dev")
    ok(k("apply", "dev"))
    ok(k("exec", "dev", "--", "sh", "-c", "ls one two; touch three"))
    ok(k("down", "dev"))
    assert sorted(snapshot(k.workspace)) == ["one", "two"] and kinds(k) == {"three": "added"}
