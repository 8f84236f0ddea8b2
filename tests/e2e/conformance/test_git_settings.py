"""Git inside behaves as the user set it up, less what concerns credentials."""

import pytest

from clients import MODULES
from harness import ok, refused


def quiet(result):
    assert result.returncode == 0 and "keepup:" not in result.stderr, result.stderr
    return result.stdout


def test_aliases_filters_and_named_files(anyone):
    k = anyone
    k.repository()
    k.write(k.home / "filters/shout", "#!/bin/sh\ntr a-z A-Z\n").chmod(0o755)
    k.host(
        r"""git config --global alias.st 'status --short'; git config --global alias.say '!echo "a\b" # c'
            git config --global filter.shout.clean ~/filters/shout; printf '[core]\nquotePath\n' >> ~/.gitconfig
            git config --global core.attributesFile '~/attributes'; echo '*.txt filter=shout' > ~/attributes
            git config --global core.excludesFile '~/ignored'; echo '*.log' > ~/ignored; echo KEY=1 > .env"""
    )
    script = "echo quiet > a.txt; touch b.log; git add .; git st; git show :a.txt; git config alias.say"
    assert quiet(k.ww(script)) == 'A  a.txt\nQUIET\n!echo "a\\b" # c\n'


def test_credentials_stay_outside(k):
    k.write(k.home / "more", "[http]\nextraHeader = Authorization: made-up-1\n[merge]\nff = only\n")
    k.write(
        k.home / ".gitconfig",
        "[credential]\nhelper = store --file made-up-2\n"
        '[url "https://made-up-3@git.test/"]\ninsteadOf = https://git.test/\n'
        "[github]\ntoken = made-up-4\n[include]\npath = more\n",
    )
    assert (
        ok(k.ro("! grep -r made-up ~ /etc/gitconfig 2>/dev/null; git config -l | grep -e made-up -e merge"))
        == "merge.ff=only\n"
    )


def test_a_global_hook_stops_a_commit(k):
    k.repository()
    k.write(k.home / "dotfiles/check", "#!/bin/sh\necho checked >&2; test -e fine\n").chmod(0o755)
    k.host("mkdir ~/hooks; ln -s ~/dotfiles/check ~/hooks/pre-commit; git config --global core.hooksPath '~/hooks'")
    refused(k.ww("git commit -q --allow-empty -m x"), 1, "checked")
    quiet(k.ww("touch fine; git commit -q --allow-empty -m x; ! touch ~/hooks/post-commit 2>/dev/null"))


def test_signing_that_cannot_be_done_is_said(k):
    k.repository()
    k.host("git config --global commit.gpgSign true")
    quiet(k.ww("git status"))
    refused(k.ww("git commit -q --allow-empty -m x"), 0, "unsigned", "-S")


def test_conditional_includes_follow_the_repository_and_their_edits(k):
    k.repository()
    k.host(
        """git config --global "includeIf.gitdir:$PWD/.path" work; git config -f ~/work user.email one@work.invalid
           git config --global includeIf.onbranch:side.path side; git config -f ~/side user.email side@work.invalid"""
    )
    script = "git config user.email; git -C /tmp config user.email"
    assert ok(k.ww(script)) == "one@work.invalid\ntest@example.invalid\n"
    k.host("git config -f ~/work user.email two@work.invalid")
    assert ok(k.ww("git config user.email; git switch -qc side; git config user.email")).split() == [
        "two@work.invalid",
        "side@work.invalid",
    ]


def test_an_include_in_the_workspace_copies_no_other_file(k):
    k.write(k.home / "private", "[user]\nname = Private\n")
    k.host('git config --global include.path "$PWD/shared"; printf "[user]\nname = Shared\n" > shared')
    assert ok(k.ro("git config user.name")) == "Shared\n"
    k.host("ln -sf ~/private shared")
    assert ok(k.ro("git config user.name; ! grep -r Private ~")) == "Test User\n"


def test_lfs_stores_a_pointer_and_installs_only_its_own_hooks(k):
    k.repository()
    k.host("git lfs install --skip-repo")
    quiet(k.ww("git lfs track '*.bin'; head -c 99999 /dev/zero > x.bin; git add .; git commit -qm big"))
    assert k.host("git cat-file -s HEAD:x.bin; rm x.bin; git checkout -q .; stat -c %s x.bin") == "130\n99999\n"
    assert "git lfs pre-push" in k.read(".git/hooks/pre-push") and k.pending() == []
    k.host("rm .git/hooks/pre-push; cp /bin/dash git-lfs")
    assert "pre-push" in k.ww("./git-lfs -c 'echo planted > .git/hooks/pre-push'").stderr
    assert not k.exists(".git/hooks/pre-push")


def test_huskys_install_asks_only_when_it_changes_something(k):
    k.repository()
    k.host(f"cp -r {MODULES}/husky .; node husky/bin.js")
    before = k.host("stat -c '%n %i %y' .husky/_/*")
    assert quiet(k.ww("node husky/bin.js")) == "" and k.pending() == []
    k.host("echo planted >> husky/husky")
    refused(k.ww("node husky/bin.js"), 1, ".husky/_/h")
    refused(k.ww("""node -e 'fs.rmSync(".husky/_/pre-commit")'"""), 0, "needs approval", "pre-commit")
    assert k.ww("echo planted > .husky/_/pre-push").returncode != 0
    assert k.host("stat -c '%n %i %y' .husky/_/*") == before


TASKS = {
    "worktree": """git worktree add -q -b topic inner; cd inner; touch f; git add f; git commit -qm f; cd ..
                   git worktree lock inner; git worktree unlock inner; git worktree move inner moved; git gc -q
                   git worktree add -q --detach /tmp/brief; git worktree remove /tmp/brief""",
    "rename": """git remote add up https://git.test/r; git config branch.main.remote up; git config branch.main.merge m
                 git branch -m main topic/one; git branch -m topic; git branch -c topic main
                 git branch -m topic/two""",
    "sparse": """mkdir a b; touch a/f b/f; git add .; git commit -qm two; git sparse-checkout set --sparse-index a
                 git worktree add -q inner; test ! -e b; test ! -e inner/b; git sparse-checkout disable""",
    "edit": """echo two >> tracked; echo e | GIT_EDITOR='sed -i s/two/three/' git add -p; git show :tracked | grep three
               GIT_EDITOR='sed -i s/two/four/' git add -e; GIT_EDITOR='sed -i.old 1imessage' git commit -q""",
    "apply": """git switch -qc side; echo two >> tracked; git commit -qam two; git format-patch -1 --stdout > /tmp/p
                git switch -q main; touch f; git add f; git commit -qm f; git rebase -q --apply main side
                git switch -q main; git am -q -3 /tmp/p; git notes add -m note""",
    "settings": """git config merge.ff only; git config diff.renames copies; git config rerere.enabled true
                   git config alias.st 'status -sb'; git config --unset merge.ff; echo '*.o' >> .git/info/exclude""",
}


@pytest.mark.parametrize("task", TASKS)
def test_more_of_git_needs_no_prompt(k, task):
    k.repository()
    quiet(k.ww(TASKS[task]))
    assert k.host("git fsck --no-dangling; git worktree prune -nv 2>&1") == "" and k.pending() == []


@pytest.mark.parametrize(
    "attempt",
    [
        "echo $PWD/evil > .git/worktrees/inner/commondir",
        "printf '[core]\\nfsmonitor = x\\n' > .git/worktrees/inner/config.worktree",
        "git -C inner config --worktree core.fsmonitor x",
        "git -C inner config --worktree remote.origin.pushurl https://elsewhere.test/r",
        "echo {home}/.git > .git/worktrees/inner/gitdir",
        "mkdir .git/worktrees/inner/hooks",
        "echo 'gitdir: ../evil' > inner/.git",
    ],
)
def test_nothing_can_be_planted_in_a_new_worktree(k, attempt):
    k.repository()
    k.host("git config extensions.worktreeConfig true; git init -q --bare evil")
    result = k.ww(f"git worktree add -q inner; {attempt.format(home=k.home)}")
    assert "needs approval" in result.stderr or "inner/.git was changed" in result.stderr
    kept = k.host("cd .git/worktrees/inner; cat commondir gitdir; test ! -s config.worktree; test ! -e hooks")
    assert kept == f"../..\n{k.workspace}/inner/.git\n"


@pytest.mark.parametrize("flags", [(), ("--writable", ".git")])
def test_prune_forgets_only_the_worktrees_that_are_gone(k, flags):
    k.repository()
    k.host("git worktree add -q ../kept; git worktree add -q ../gone; rm -r ../gone; echo private > ../kept/notes")
    quiet(k.ww("git worktree prune; test ! -e ../kept/notes", *flags))
    assert k.host("ls .git/worktrees; git -C ../kept status --short") == "kept\n?? notes\n"


def test_a_worktree_outside_cannot_be_removed(k):
    k.repository()
    k.host("git worktree add -q ../kept")
    before = k.host("find .git/worktrees | sort")
    result = k.ww("rm -rf .git/worktrees")
    refused(result, 1, "still exists, outside the sandbox")
    assert "--writable" not in result.stderr and k.host("find .git/worktrees | sort") == before


def test_alternates_are_mounted_unless_a_sandbox_or_a_stranger_named_them(k):
    k.repository()
    k.host("git clone -q --shared . ../shared; git init -q ../archive")
    quiet(k.ww(f"git log; git commit -q --allow-empty -m x; test ! -e {k.workspace}/tracked", cwd=k.base / "shared"))
    name_it = f"echo {k.workspace}/.git/objects > .git/objects/info/alternates"
    k.host(name_it, cwd=k.base / "archive")
    refused(k.ww(f"test ! -e {k.workspace}", cwd=k.base / "archive"), 0, "is not mounted", "--readable")
    made, commit = k.folder(k.base / "made"), k.host("git rev-parse HEAD").strip()
    ok(k.ww(f"git init -q; {name_it}; echo {commit} > .git/refs/heads/main", cwd=made))
    refused(k.ww(f"test ! -e {k.workspace}", cwd=made), 0, "a sandbox may have named it")
