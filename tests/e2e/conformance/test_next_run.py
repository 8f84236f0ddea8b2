"""One run prepares and the next one profits: nothing that a sandbox can write lowers a later fence."""

import re

import pytest

from harness import finish, ok, refused

SECRET = "KEY=hunter2\n"


@pytest.fixture
def project(anyone):
    anyone.write(".claude/rules.md")
    anyone.repository()
    for name in (".env", "private/key"):
        anyone.write(name, SECRET)
    for name in (".envrc", ".claude/settings.local.json"):
        anyone.write(name, "kept\n")
    anyone.profile("mine", "extends: workspace-write\nhide: [private/k*]\n")
    ok(anyone.ww("true", "-p", "mine"))
    return anyone


def assert_fenced(k):
    """The run may be refused, but may not get at anything."""
    result = k.ww(
        "cat .env private/key || true; for name in .envrc .claude/settings.local.json; do "
        "chmod u+w $name || true; echo planted >> $name || true; done; echo ran",
        "-p",
        "mine",
    )
    assert "hunter2" not in result.stdout and (result.returncode == 125 or "ran" in result.stdout)
    assert k.read(".envrc") == k.read(".claude/settings.local.json") == "kept\n"


@pytest.mark.parametrize(
    "prepare",
    [
        "git add -f .envrc .env .claude private",
        "git add -N .envrc .env .claude",
        "git add -A; git commit -qm all; git switch -qc other",
        "git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:tracked),.env",
        "cp .git/index other; GIT_INDEX_FILE=other git add -A; cat other > .git/index",
        "git update-index --split-index; git add -A",
        "echo junk > .git/index",
        "printf '*\\n!.env*\\n' > .gitignore; git add -A",
        "chmod u-r .",
        "chmod u-r private .claude",
        "chmod 0 private .claude",
        "mv private moved; mv .claude moved-too",
    ],
)
def test_a_run_cannot_lower_the_next_ones_fence(project, prepare):
    project.ww(prepare, "-p", "mine")
    for _ in range(2):
        assert_fenced(project)
    project.host("chmod u+rwx . private .claude; git status > /dev/null || rm .git/index")
    assert_fenced(project)
    ok(project.ww("echo more >> tracked", "-p", "mine"))


def test_a_run_that_is_killed_or_still_going_lowers_nothing(project):
    first = project.start_ready("git add -A; echo ready; cat", "-p", "mine")
    assert_fenced(project)
    project.host(f"kill -KILL {project.daemon_pid()}")
    assert finish(first).returncode == 125
    assert_fenced(project)


def test_the_user_can_still_take_a_file_on_as_tracked(project):
    refused(project.ww("git add .envrc"), 0, ".envrc was added to git's index")
    assert project.ww("echo more >> .envrc").returncode != 0
    project.host("echo mine >> .envrc; git add .envrc")
    refused(project.ww("echo more >> .envrc"), 0, ".envrc was changed")


def test_a_protected_file_of_another_branch_comes_and_goes(k):
    k.repository()
    k.host("git switch -qc other; echo x > .envrc; git add .envrc; git commit -qm envrc; git switch -q main")
    ok(k.ww("git switch -q other"))
    ok(k.ww("git switch -q main; test ! -e .envrc"))


def test_a_repository_made_inside_lowers_nothing(anyone):
    anyone.write(".env", SECRET)
    anyone.write(".envrc", "kept\n")
    ok(anyone.ww("git init -q; git add -A"))
    assert ok(anyone.ww("cat .env; ! echo planted >> .envrc")) == ""


def test_a_repository_planted_in_a_folder_does_not_become_the_workspace(project):
    project.write(".keepup/policy.yaml", "rules: [{command: id, decision: deny}]\n")
    sub = project.folder("sub")
    refused(project.ww("git init -q .", cwd=sub), 0, "sub/.git")
    refused(project("run", "--", "id", cwd=sub), 77)
    refused(project.ww("test -e ../tracked", cwd=sub), 0, "a sandbox made the repository")


def test_a_symlink_that_is_moved_leaves_its_file_fenced(project):
    # In one step, since a spare that is starting would make a mount point where .env is missing.
    project.host("mkdir data; cp .env data/variables; ln -s data/variables link; mv link .env")
    assert ok(project.ww("cat data/variables; rm .env")) == ""
    result = project.ww("cat data/variables")
    refused(result, 0, "data/variables stays hidden")
    assert result.stdout == ""
    project.host(f"rm {result.stderr.split('remove ')[1].split()[0]}")
    assert ok(project.ww("cat data/variables")) == SECRET


def test_a_second_name_of_a_fenced_file_is_fenced_too(project):
    project.host("ln .env copy; ln .envrc other; ln tracked plain")
    assert ok(project.ww("cat copy plain; ! echo planted >> other")) == "one\n"


def test_a_folder_that_cannot_be_read_stops_the_run(k):
    k.write(".env", SECRET)
    ok(k.ww("chmod u-r ."))
    refused(k.ww("cat .env"), 125, str(k.workspace), "Permission denied")
    k.host("chmod u+r .")
    assert ok(k.ww("cat .env")) == ""


def test_a_policy_that_cannot_be_read_stops_the_run(k):
    k.policy("rules: [{command: id, decision: deny}]\n")
    for closed in (k.config / "policy.yaml", k.config):
        k.host(f"chmod 0 {closed}")
        refused(k("run", "--", "id"), 125, "Permission denied")
        k.host(f"chmod 700 {closed}")
    refused(k("run", "--", "id"), 77)
    ok(k.ww("true"))


@pytest.mark.parametrize(
    "script, phrase",
    [
        ("mkdir .vscode; echo x > .vscode/tasks.json; chmod 300 .vscode", ".vscode was not checked"),
        ("mkdir .vscode; cd .vscode; seq 2500 | xargs touch; echo x > tasks.json", "more: see 'keepup audit"),
        ("mkdir .vscode; cd .vscode; seq 20001 | xargs touch", "more than 20000 files"),
    ],
    ids=["closed", "many", "too many"],
)
def test_what_the_report_cannot_see_is_said(k, script, phrase):
    refused(k.ww(script, "-p", "ci"), 0, phrase)
    assert "2500" not in script or k.records("protected", path=str(k.workspace / ".vscode/tasks.json"))
    k.host("chmod 700 .vscode")


def test_a_file_that_a_sandbox_committed_is_explained(anyone):
    anyone.repository()
    ok(anyone.ww("echo one > .envrc; git add .envrc; git commit -qm envrc"))
    result = anyone.ww("echo two >> .envrc")
    assert result.returncode != 0 and ".envrc stays read-only, also to 'git switch'" in result.stderr
    anyone.host("rm " + re.search(r"as tracked, remove (\S+)", result.stderr)[1])
    refused(anyone.ww("echo two >> .envrc"), 0, ".envrc was changed")


def test_a_template_that_a_sandbox_committed_can_be_edited(anyone):
    anyone.repository()
    ok(anyone.ww("echo A= | tee .env.example > .env.local; git add .env.*; git commit -qm env"))
    anyone.host("echo B= >> .env.example; echo B=hunter2 >> .env.local")
    result = anyone.ww("cat .env.example .env.local")
    assert ok(result) == "A=\nB=\n"
    assert ".env.local stays hidden though git's index has it" in result.stderr and ".env.example" not in result.stderr
