"""Undo of git's own state, also when the user's git has been at work on the same repository."""

import pytest

from harness import ok, refused
from trees import lived_in_repository, snapshot, wait_for_word

COMMIT = "echo agent >> tracked; git commit -qam agent"
PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"


def refs(k):
    return k.host("git fsck --no-dangling --no-reflogs 2>&1; git for-each-ref; git stash list; git status --short")


def test_a_rebase_can_go_on(k):
    k.repository()
    k.host("git branch side; echo main > tracked; git commit -qam main; git checkout -q side; echo side > tracked")
    k.host("git commit -qam side; ! git rebase main")
    before = snapshot(k.workspace)
    ok(k.ww("git rebase --abort; git checkout -q main; git branch -qD side"))
    ok(k("undo"))
    assert snapshot(k.workspace) == before
    k.host("echo both > tracked; git add tracked; GIT_EDITOR=true git rebase --continue")
    assert k.host("git log --format=%s") == "side\nmain\nfirst\n"


def test_a_first_commit_and_a_linked_worktree(k):
    k.host("git init -q .; touch file")
    before = snapshot(k.workspace)
    ok(k.ww("git add file; git commit -qm first"))
    ok(k("undo"))
    assert snapshot(k.workspace) == before
    k.host("git add file; git commit -qm first; git worktree add -q ../linked")
    linked, before = k.base / "linked", snapshot(k.base / "work")
    ok(k.ww("git rm -q file; git commit -qm second", cwd=linked))
    ok(k("undo", cwd=linked))
    assert snapshot(k.workspace) == before and k.host("git status --short; ls", cwd=linked) == "file\n"


def test_the_index_and_filters_are_not_believed(k):
    lived_in_repository(k)
    k.host("echo '*.txt text eol=crlf' > .gitattributes; rm src/9.txt; git checkout -q src/9.txt")
    k.host("git update-index --assume-unchanged src/8.txt; echo 'FILE 8' > src/8.txt")
    before = snapshot(k.workspace)
    ok(k.ww("rm -r src"))
    k.host("git repack -qad")
    ok(k("undo"))
    after = snapshot(k.workspace)
    assert all(after[path] == before[path] for path in before if path.startswith("src/"))
    assert after["src/9.txt"][2] == b"file 9\r\n"


@pytest.mark.parametrize("beforehand", ["true", "git gc -q"])
@pytest.mark.parametrize("inside", ["true", "git gc -q"])
def test_refs_come_back_after_the_user_has_packed_them(k, beforehand, inside):
    k.repository()
    k.host(f"git tag -am old old; {beforehand}")
    before = refs(k)
    ok(k.ww(f"{COMMIT}; git tag -am new new; git tag -d old; git branch made; {inside}"))
    k.host("git branch mine; git gc -q")
    assert "would move refs/heads/main" in ok(k("undo", "--dry-run"))
    ok(k("undo"))
    assert k.host("git branch -D mine") and refs(k) == before


def test_a_ref_that_the_run_only_packed_is_no_conflict(k):
    k.repository()
    ok(k.ww("git gc -q; touch made"))
    k.host("git commit -q --allow-empty -m mine")
    ok(k("undo"))
    assert k.host("git log --format=%s; git status --short") == "mine\nfirst\n"


@pytest.mark.parametrize("flags", [(), ("--since",)])
@pytest.mark.parametrize(
    "work, wreck",
    [
        ("echo work >> tracked; git stash -q", "git stash clear"),
        ("echo 1 >> tracked; git stash -q; echo 2 >> tracked; git stash -q", "git stash drop -q 'stash@{1}'"),
        ("echo work > new; git add new", "git rm -qf new"),
    ],
)
def test_objects_come_back_after_the_user_has_pruned(k, work, wreck, flags):
    k.repository()
    k.host(work)
    before = refs(k)
    ok(k.ww(wreck))
    assert "git's own state" in k("diff").stderr
    k.host("git gc -q --prune=now")
    ok(k("undo", *flags))
    assert refs(k) == before


def test_a_commit_that_is_gone_for_good_is_a_conflict(k):
    k.repository()
    k.host("git switch -qc side; git commit -q --allow-empty -m side; git switch -q main; git gc -q")
    ok(k.ww("git branch -qD side; touch made"))
    k.host(PRUNE)
    before = refs(k)
    refused(k("undo"), 1, "has been pruned since")
    assert refs(k) == before
    ok(k("undo", "--", "made"))


@pytest.mark.parametrize("order", ["agent first", "user first"])
def test_the_users_commit_during_a_run_stays(k, order):
    k.repository()
    end = wait_for_word(k, *((COMMIT, "") if order == "agent first" else ("true", COMMIT)))
    k.host("touch mine; git add mine; git commit -qm mine")
    end()
    if order == "agent first":
        refused(k("undo"), 1, "refs/heads/main: it has moved since")
        assert k.host("git log --format=%s") == "mine\nagent\nfirst\n"
    else:
        ok(k("undo"))
        assert k.host("git log --format=%s; git status --short") == "mine\nfirst\n"


@pytest.mark.parametrize("flags", [(), ("--all",)])
def test_overlapping_runs_are_taken_back_together(k, flags):
    k.repository()
    before = snapshot(k.workspace)
    end = wait_for_word(k, COMMIT)
    ok(k.ww(COMMIT))
    end()
    ok(k("undo", k.json("history")[-1]["id"], "--since", *flags))
    assert k.read("tracked") == "one\n" and k.host("git log --format=%s; git status --short") == "first\n"
    assert snapshot(k.workspace).keys() == before.keys()


@pytest.mark.parametrize("beforehand", ["true", "git gc -q"])
@pytest.mark.parametrize("sort", ["nested", "submodule"])
def test_an_inner_repositorys_refs_come_back_too(k, sort, beforehand):
    k.repository()
    if sort == "nested":
        k.host("git clone -q . lib")
    else:
        k.host("git clone -q . ../lib; git -c protocol.file.allow=always submodule add -q ../lib lib")
    look = "cd lib; git for-each-ref; git status --short"
    before = k.host(f"{look}; {beforehand}")
    ok(k.ww(f"cd lib; {COMMIT}; git branch made"))
    k.host("git -C lib gc -q")
    ok(k("undo"))
    assert k.host(look) == before


def test_the_users_commit_in_a_nested_repository_is_a_conflict(k):
    k.repository()
    k.host("git clone -q . lib")
    end = wait_for_word(k, f"cd lib; {COMMIT}; touch ../made")
    k.host("git -C lib commit -q --allow-empty -m mine")
    end()
    refused(k("undo"), 1, "conflict in lib/.git")
    ok(k("undo", "--", "made"))
    assert k.host("git -C lib log --format=%s") == "mine\nagent\nfirst\n" and not k.exists("made")


@pytest.mark.parametrize("use, leave", [("switch -q", "switch -q main"), ("worktree add -q ../w", "worktree remove w")])
def test_a_branch_that_has_been_checked_out_stays(k, use, leave):
    k.repository()
    ok(k.ww("git branch made"))
    k.host(f"git {use} made")
    refused(k("undo"), 1, "has been checked out since")
    k.host(f"git {leave}")
    ok(k("undo"))
    assert k.host("git branch") == "* main\n"


def test_what_the_user_stages_during_a_run_stays(k):
    k.repository()
    end = wait_for_word(k, "touch a; git add a", "touch b; git add b")
    k.host("touch mine; git add mine")
    end()
    ok(k("undo"))
    assert k.host("git status --short") == "A  mine\n"


def test_an_editors_git_status_cuts_no_step(k):
    k.repository()
    end = wait_for_word(k, "touch a; git add a", "touch b; git add b")
    k.host("touch tracked; git status")
    end()
    assert len(k.json("history")) == 1


def test_a_lock_that_a_run_leaves_is_removed(k):
    k.repository()
    k.host("git init -q inner")
    before = snapshot(k.workspace)
    ok(k.ww("touch .git/index.lock inner/.git/index.lock"))
    ok(k("undo"))
    assert snapshot(k.workspace) == before
