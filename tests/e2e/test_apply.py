"""What `keepup apply` brings, asks about and leaves."""

import json

from harness import ok, refused
from trees import kinds, wait_for_word


def branches(k):
    return k.host("git for-each-ref --format='%(refname:short) %(subject)' refs/heads").splitlines()


def test_what_a_protected_symlink_leads_to_is_asked_about(k):
    k.host("mkdir cfg sub; touch env.sh plain; ln -s ../cfg sub/.vscode; ln -s ../env.sh cfg/tasks.json")
    k.repository()
    ok(k.ww("echo new | tee env.sh plain cfg/launch.json", "--stage"))
    assert "would change env.sh (protected)" in ok(k("apply", "--dry-run"))
    refused(k("apply", "-a", "never"), 77, "env.sh", "cfg/launch.json")
    assert (k.read("plain"), k.read("env.sh")) == ("new\n", "")


def test_diff_shows_all_that_apply_takes(k):
    k.repository()
    ok(k("up", "dev", "--stage"))
    ok(k("exec", "dev", "--", "git", "rm", "-q", "tracked"))
    ok(k("exec", "dev", "--", "sh", "-c", "touch new; git add new; git commit -qm one"))
    newest = k.json("history")[0]
    assert kinds(k, newest["run"]) == kinds(k, "dev") == {"tracked": "deleted", "new": "added"}
    assert "a part of a stage" in k("diff", newest["id"]).stderr
    ok(k("apply", "dev"))
    assert not any(step["staged"] for step in k.json("history"))
    ok(k("undo"))
    assert k.exists("tracked") and branches(k) == ["main first"]
    ok(k("exec", "dev", "--", "git", "commit", "-q", "--allow-empty", "-m", "two"))
    ok(k("apply"))
    assert k.host("git fsck --no-dangling; git log --all --topo-order --format=%s") == "two\none\nfirst\n"
    ok(k("down", "dev"))
    assert not any(step["staged"] for step in k.json("history", "--all"))


def test_no_branch_of_the_users_is_moved(k):
    k.repository()
    k.host("git branch keepup")
    end = wait_for_word(k, "git commit -q --allow-empty -m one", "git commit -q --allow-empty -m two", "--stage")
    run = k.json("apply")["steps"][0]["run"]
    k.host(f"git switch -q keepup-{run}; git commit -q --allow-empty -m mine")
    end()
    ok(k("apply"))
    assert branches(k) == ["keepup first", f"keepup-{run} mine", f"keepup-{run}-2 two", "main first"]


def test_a_stash_and_a_tagged_commit_arrive(k):
    k.repository()
    script = """echo work >> tracked; git stash -qm saved; git tag same; git switch -q --detach
                git commit -q --allow-empty -m lone; git tag -am note lone; git switch -q main"""
    assert "only the newest stash" in k.ww(script, "--stage").stderr
    assert "not applied: refs/tags/same" in k("apply").stderr
    assert sorted(line.split(" ", 1)[1] for line in branches(k)) == ["On main: saved", "first", "lone"]


def test_a_stash_of_the_users_does_not_arrive(k):
    k.repository()
    k.host("for n in 1 2; do echo $n >> tracked; git stash -q; done")
    assert "stash" not in k.ww("git stash pop -q", "--stage").stderr
    ok(k("apply"))
    assert branches(k) == ["main first"] and k.read("tracked") == "one\n2\n"


def test_a_stages_own_gitignore_decides(k):
    k.write(".gitignore", "lib/\n")
    k.repository()
    result = k.ww("echo out/ > .gitignore; mkdir -p lib out/deep; touch lib/work out/deep/built", "--stage")
    assert "made but not staged, being ignored or hidden: out\n" in result.stderr
    assert kinds(k) == {".gitignore": "modified", "lib/work": "added"}
    assert "hidden: lib\n" in k.ww("mkdir lib; touch lib/work", "--stage").stderr


def test_a_stage_has_what_only_another_sandbox_hides(k):
    k.write("conf", "text\n")
    ok(k("up", "other", "--hide", "conf"))
    assert ok(k.ww("cat conf; echo more >> conf", "--stage")) == "text\n"
    assert ok(k.ww("cat conf", "--stage", "--hide", "conf")) == ""
    ok(k.ww("true", "--stage"))
    ok(k("apply"))
    assert k.read("conf") == "text\nmore\n"


def test_a_stage_outlives_its_flags_and_profile(k):
    other = k.folder("../other")
    profile = k.profile("mine", "extends: workspace-write\n")
    assert "is not staged" in k.ww("touch made", "--stage", "-p", "mine", "--writable", other).stderr
    other.rmdir()
    profile.unlink()
    refused(k("apply"), 125, "mine")
    ok(k("apply", "-p", "workspace-write"))
    assert k.exists("made")


def test_a_file_tool_cannot_write_past_a_stage(k):
    k.profile("staged", "extends: workspace-write\nstage: true\n")
    event = json.dumps({"cwd": str(k.workspace), "tool_name": "Write", "tool_input": {"file_path": "new"}})
    assert "the workspace is staged" in ok(k("hook", "-p", "staged", input=event))
    assert '"allow"' in ok(k("hook", input=event))


def test_the_ceiling_can_demand_a_stage(k, system):
    (system / "config.yaml").write_text("ceiling: {stage: true}\n")
    k.profile("direct", "extends: workspace-write\nstage: false\n")
    refused(k.ww("touch made", "-p", "direct"), 77, "no-stage")
    ok(k.ww("touch made"))
    assert not k.exists("made") and kinds(k) == {"made": "added"}
