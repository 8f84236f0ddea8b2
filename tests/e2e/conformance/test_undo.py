"""Whatever a command did to the workspace can be read, and taken back."""

import pytest

from harness import PIPE, finish, ok, refused
from trees import changes, finish_after_word, kinds, lived_in_repository, snapshot, wait_for_word

WRECKS = {
    "rm": "rm -rf ./* .[!.]* 2>/dev/null || true",
    "git": "git reset -q --hard HEAD~; git clean -qffdx; git stash clear; git branch -qD side; git tag -d v1;"
    "git reflog expire --expire=now --all; git gc -q --prune=now",
    "modes": "chmod 0 notes src/deep; rm link; mkdir link; rmdir empty; mv src moved; ln -s /etc src; chmod -x run.sh",
}


@pytest.mark.parametrize("wreck", WRECKS)
def test_a_wrecked_project_comes_back_exactly(anyone, wreck):
    k = anyone
    lived_in_repository(k)
    before = snapshot(k.workspace)
    ok(k.ww(WRECKS[wreck]))
    wrecked = snapshot(k.workspace)
    assert wrecked != before and all(change["restorable"] for change in changes(k).values())
    undo = k.json("undo")["step"]
    assert snapshot(k.workspace) == before
    ok(k("undo", undo))
    assert snapshot(k.workspace) == wrecked
    ok(k("undo"))
    assert snapshot(k.workspace) == before
    assert k.host("git fsck --full --no-dangling 2>&1; git show stash:src/2.txt :src/3.txt") == "stashed\nstaged\n"


def test_with_no_fence_the_whole_repository_comes_back(k):
    lived_in_repository(k)
    before = snapshot(k.workspace, objects=True)
    ok(k.ww("rm -rf ./* .[!.]*", "-p", "full-access", "-a", "never"))
    assert snapshot(k.workspace) == {}
    ok(k("undo"))
    assert snapshot(k.workspace, objects=True) == before


def test_the_users_own_edits_stay(k):
    k.host("echo a > a; echo b > b")
    end = wait_for_word(k, "echo run > a")
    k.host("echo user > b; echo user > c.tmp; mv c.tmp c")
    end()
    assert {path: change["outside"] for path, change in changes(k).items()} == {"a": False, "b": True, "c": True}
    assert "left as changed outside the sandbox: b, c" in k("undo").stderr
    assert [k.read(name) for name in "abc"] == ["a\n", "user\n", "user\n"]
    ok(k("undo", "--all"))
    assert k.read("b") == "b\n" and not k.exists("c")


def test_what_the_user_adds_beside_a_runs_changes_stays(k):
    k.host("mkdir src; echo old | tee src/moved src/edited moded")
    end = wait_for_word(k, "mv src lib; rm -f notes; chmod u+w moded")
    k.host("echo user | tee lib/mine lib/edited notes moded")
    end()
    ok(k("undo"))
    assert k.host("cat lib/* notes moded src/moved") == "user\n" * 4 + "old\n"


def test_every_way_to_write_counts_as_the_runs(k):
    names = ["mapped", "cut", "linked", "moded", "swapped", "by-descriptor", "dir/inner"]
    for name in names:
        k.write(name, "0123456789")
    before = snapshot(k.workspace)
    k.write(
        "script.py",
        """import mmap, os
with open("mapped", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
    memory[0:1] = b"x"
os.truncate("cut", 2)
os.link("linked", "other"); open("other", "a").write("x"); os.unlink("other")
os.chmod("moded", 0o700)
open("new", "w").write("x"); os.rename("new", "swapped")
folder = os.open(".", os.O_RDONLY); os.write(os.open("by-descriptor", os.O_WRONLY, dir_fd=folder), b"x")
os.rename("dir", "renamed"); os.mkfifo("fifo")
""",
    )
    ok(k.ww("python3 script.py"))
    assert {path for path, change in changes(k).items() if not change["outside"]} == {*names, "renamed/inner", "fifo"}
    ok(k("undo"))
    (k.workspace / "script.py").unlink()
    assert snapshot(k.workspace) == before


def test_two_runs_at_once(k):
    end_first = wait_for_word(k, "echo 1 > first", "echo 1 > first-later")
    end_second = wait_for_word(k, "echo 2 > second", "echo 2 > second-later")
    end_first()
    end_second()
    second, first = k.json("history")
    assert f"overlapped with the run {second['run']}" in k("undo", first["run"]).stderr
    assert sorted(snapshot(k.workspace)) == ["second", "second-later"]
    ok(k("undo"))
    assert snapshot(k.workspace) == {}


def test_a_later_edit_is_merged_or_is_a_conflict(k):
    k.host("seq 20 > file; echo other > other")
    ok(k.ww("sed -i 2s/.*/run/ file; rm other"))
    k.host("sed -i 2s/.*/user/ file")
    edited = snapshot(k.workspace)
    refused(k("undo"), 1, "conflict in file", "nothing was changed")
    assert snapshot(k.workspace) == edited
    k.host("sed -i -e 2s/.*/run/ -e 18s/.*/user/ file")
    ok(k("undo"))
    assert k.read("file") == k.host("seq 20 | sed 18s/.*/user/") and k.exists("other")


def test_each_exec_is_a_step_and_a_checkpoint_cuts_one(k):
    ok(k("up", "dev"))
    ok(k("exec", "dev", "--", "sh", "-c", "echo 1 > one"))
    ok(k("exec", "dev", "--", "true"))
    k.write("mine")
    process = k.start(
        "exec", "dev", "--", "sh", "-c", "echo 2 > two; echo ready; read word; echo 3 > three", stdin=PIPE
    )
    assert process.stdout.readline() == "ready\n"
    ok(k("checkpoint", "-m", "half way"))
    ok(finish_after_word(process))
    third, second, first = k.json("history")
    assert third["run"] == second["run"] != first["run"] and second["message"] == "half way"
    assert kinds(k, second["id"]) == {"two": "added"} and set(kinds(k)) == {"two", "three"}
    ok(k("undo", "last"))
    assert sorted(snapshot(k.workspace)) == ["mine", "one", "two"]
    ok(k("undo", first["id"], "--since"))
    assert sorted(snapshot(k.workspace)) == ["mine"]


def test_an_approved_write_under_read_only_is_a_step(k):
    k.write("file", "old\n")
    process = k.start("run", "-s", "read-only", "-a", "on-request", "--wait", "1m", "--", "sh", "-c", "echo new > file")
    k.resolve("--allow")
    ok(finish(process))
    assert kinds(k) == {"file": "modified"} and k.read("file") == "new\n"
    ok(k("undo"))
    assert k.read("file") == "old\n"


def test_undo_follows_no_symlink_that_a_run_left(k):
    victim = k.write("../victim/file", "precious\n")
    k.write("folder/file", "old\n")
    ok(k.ww("echo new > folder/file"))
    [first] = k.json("history")
    ok(k.ww(f"rm -r folder; ln -s {victim.parent} folder"))
    refused(k("undo", first["id"]), 1, "conflict")
    ok(k("undo", first["id"], "--force"))
    assert victim.read_text() == "precious\n" and k.read("folder/file") == "old\n"
    assert not (k.workspace / "folder").is_symlink()


def test_the_history_is_out_of_reach_and_holds_no_hidden_file(k):
    k.repository()
    k.host("echo made-up-secret-1 > .env; mkdir keys; echo made-up-secret-2 > keys/a.pem; echo visible-text > notes")
    ok(k.ww(f"touch made; ! ls {k.state}/projects/*/history", "--hide", "**/*.pem"))
    ok(k("daemon", "stop"))
    stored = b"".join(path.read_bytes() for path in k.state.rglob("*") if path.is_file())
    assert b"visible-text" in stored and b"made-up-secret" not in stored
    assert k.host("git for-each-ref --format='%(refname)'; git stash list") == "refs/heads/main\n"


def test_protected_paths_are_reported_at_any_depth(k):
    k.repository()
    deep = "/".join("d" * 40)
    script = f"mkdir -p {deep}/.vscode; touch {deep}/.vscode/tasks.json {deep}/plain; git init -q {deep}/inner"
    assert "bare/config was created" in k.ww("git init -q --bare bare").stderr
    for flags in ((), ("-p", "ci")):
        result = k.ww(script, *flags)
        assert f"{deep}/.vscode/tasks.json" in result.stderr and f"{deep}/inner/.git" in result.stderr
        assert "plain" not in result.stderr
        k.host("rm -rf d")
    protected = {path for path, change in changes(k).items() if change["protected"]}
    assert protected == {f"{deep}/.vscode/tasks.json", f"{deep}/inner/.git"}
