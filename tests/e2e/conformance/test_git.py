"""Git works under workspace-write, and can plant nothing."""

import pytest

from harness import eventually, finish, ok, refused

WORK = """git switch -qc topic; echo two > new; git add new; git commit -qm topic; git switch -q -
          echo three > other; git add other; git commit -qm other; git tag -am note v1; git branch side topic
          git merge -q --no-edit topic; git switch -q side; git rebase -q v1; git cherry-pick --allow-empty -n v1
          echo dirty >> tracked; git stash -q; git stash pop -q; git commit -qam dirty; git revert --no-edit HEAD
          git branch -m renamed; git branch -qD topic; git reset -q --hard HEAD~; git gc -q --prune=now
          git init -q --bare /tmp/up.git; git remote add up /tmp/up.git; git push -qu up renamed; git fetch -q up
       """


@pytest.mark.parametrize(
    "prepare, folder",
    [
        ("true", "."),
        ("git worktree add -q ../linked", "../linked"),
        (
            "git clone -q . ../lib; git -c protocol.file.allow=always submodule add -q ../lib lib; git commit -qm lib",
            "lib",
        ),
    ],
    ids=["plain", "worktree", "submodule"],
)
def test_everyday_git_needs_no_prompt(anyone, prepare, folder):
    anyone.repository()
    anyone.host(prepare)
    where = anyone.workspace / folder
    result = anyone.ww(WORK, cwd=where)
    assert (result.returncode, result.stderr) == (0, "")
    assert (
        anyone.host("git fsck --no-dangling; git log -1 --format=%an; git config branch.renamed.remote", cwd=where)
        == "Test User\nup\n"
    )
    assert len(anyone.records("decision", kind="fileWrite")) == 1
    anyone.host("! find .. -name '*.lock' | grep .")


def test_a_bisection_in_a_linked_worktree(k):
    k.repository()
    k.host("git worktree add -q ../linked; rm -rf .git/worktrees/linked/refs")
    script = "git bisect start; git bisect bad; git rev-parse refs/bisect/bad; git bisect reset"
    assert k.host("git rev-parse HEAD") in ok(k.ww(script, cwd=k.workspace / "../linked"))


def test_a_submodule_from_its_parents_workspace(k):
    k.repository()
    k.host("git clone -q . ../lib; git -c protocol.file.allow=always submodule add -q ../lib lib; git commit -qm lib")
    result = k.ww("cd lib; echo x > f; git add f; git commit -qm f; cd ..; git commit -qam bump")
    assert (result.returncode, result.stderr) == (0, "")
    for attempt in (
        "echo 'gitdir: x' > lib/.git",
        "mv lib old",
        "git -C lib config core.pager x",
        "touch .git/modules/lib/hooks/x",
    ):
        assert k.ww(attempt).returncode != 0, attempt


@pytest.mark.parametrize(
    "attempt",
    [
        "echo x > .git/hooks/pre-commit",
        "git config core.fsmonitor x",
        "git config core.hooksPath x",
        "git config include.path ../x",
        "git remote add evil 'ext::sh -c x'",
        "echo x >> .git/config",
        "echo .. > .git/commondir",
        "echo /x > .git/objects/info/alternates",
        "echo '* filter=x' > .git/info/attributes",
        "rm .git/HEAD",
        "echo junk > .git/HEAD",
        "mv .git other",
        "ln -s ../hooks .git/refs/link",
        "ln .git/config .git/refs/x",
        "echo x > .git/A_HEAD && mv .git/A_HEAD .git/config",
        "mv .git/refs .git/logs/x",
        "mv .git/objects/info .git/objects/old",
        "git config alias.x '!sh'",
    ],
)
def test_nothing_can_be_planted(k, attempt):
    k.repository()
    obeyed = "cat .git/config .git/HEAD; ls .git/hooks .git/info .git/objects/info; find . -name commondir"
    before = k.host(obeyed)
    assert k.ww(attempt).returncode != 0
    assert k.host(obeyed) == before
    ok(k.ww("git commit -q --allow-empty -m fine"))


def test_a_risky_setting_can_be_approved(k):
    k.repository()
    assert k.ww("git config core.editor vi").returncode != 0
    assert "core.editor" in k.resolve("--allow")["args"]
    ok(k.ww("git config core.editor vi"))
    assert k.host("git config core.editor") == "vi\n"


def test_a_lock_kept_open_cannot_change_the_config_afterwards(k):
    k.repository()
    k.write(
        "trick.py",
        """import os
lock = open(".git/config.lock", "x", buffering=1)
lock.write(open(".git/config").read() + "[user]\\nname = Fine\\n")
os.rename(".git/config.lock", ".git/config")
lock.write("[core]\\nfsmonitor = x\\n")
""",
    )
    ok(k.ww("python3 trick.py"))
    assert "Fine" in k.read(".git/config") and "fsmonitor" not in k.read(".git/config")


def test_the_config_stays_protected_when_the_host_rewrites_it(k):
    k.repository()
    process = k.start_ready(
        "echo ready; read go; echo x >> .git/config || echo x >> .git/config.lock || "
        "rm .git/config.lock || git config user.name"
    )
    k.host("git config user.name Changed; touch .git/config.lock")
    assert ok(finish(process)) == "Changed\n"
    assert k.read(".git/config.lock") == ""


def test_a_forged_pointer_mounts_nothing(k):
    k.host("git init -q ../private; echo 'gitdir: ../private/.git' > .git")
    refused(k.ww(f"test ! -e {k.base}/private/.git"), 0, "does not name it back")


def test_what_cannot_be_prevented_is_reported(k):
    k.repository()
    refused(k.ww("git init -q inner; git -C inner commit -q --allow-empty -m x; git add inner"), 0, "inner/.git")
    refused(k.ww("git commit -qm x; ! git rebase -q -x false -x 'touch later' HEAD~"), 0, "rebase that runs commands")


def test_without_the_watcher_git_is_read_only_until_opened(k):
    k.repository()
    commit = "git status -s; git commit -q --allow-empty -m x"
    refused(k.ww(commit, "-p", "ci"), 128, "Read-only")
    ok(k.ww(commit, "-p", "ci", "--writable", ".git"))


def test_a_killed_run_leaves_no_lock(k):
    k.repository()
    process = k.start_ready("echo x >> tracked; GIT_EDITOR='echo ready; sleep 60; :' git commit -a")
    assert k.exists(".git/index.lock")
    process.kill()
    eventually(lambda: not k.exists(".git/index.lock"))
    k.host("git commit -qam after; git fsck --no-dangling")
