"""The history's commands, its limits, and the ways into it."""

import json
import os
import signal
import subprocess
import time

import pytest

from harness import BACKEND, eventually, finish, ok, refused
from terminal import Terminal
from trees import changes, kinds, lived_in_repository, snapshot


def limit(k, text):
    k.write(k.config / "config.yaml", f"backend: {BACKEND}\nhistory: {{{text}}}\n")


def test_a_new_project_has_nothing_to_show(k):
    assert k.json("history") == [] and k.json("diff") == {"changes": [], "refs": []}
    refused(k("undo"), 125, "nothing to undo")
    k.repository()
    ok(k.ww("touch tracked; git status; echo x > gone; rm gone"))
    assert k.json("history") == []
    ok(k.ww("touch made"))
    [step] = k.json("history")
    assert step.items() >= {"changes": 1, "undone": False, "staged": False, "command": "sh -ec 'touch made'"}.items()
    refused(k("undo", "nosuch"), 125, "no step or run 'nosuch'")
    refused(k("undo", ""), 125, "is empty")
    refused(k("undo", "--", "tracked"), 125, "none of those paths")
    assert ok(k("undo", "--dry-run")) == "would delete made\n" and k.exists("made")
    assert "'keepup undo " in ok(k("undo", step["run"][:6]))
    assert [one["undone"] for one in k.json("history")] == [False, True]
    assert [record["steps"] for record in k.records("history", action="undo")] == [[step["id"]]]


def files_in(folder):
    return {path: state for path, state in snapshot(folder).items() if ".git/" not in path and state[2] is not None}


def test_git_applies_the_patch(k):
    lived_in_repository(k)
    k.host("cp -a . ../copy")
    ok(
        k.ww(
            r"""mv src/deep/long.txt moved.txt; chmod +x src/5.txt; printf '\0\2' > new.bin; rm src/6.txt link
            ln -s notes link; printf 'no end\r' >> notes; touch 'a "b"	é'; echo x >> odd*name; git branch -q new"""
        )
    )
    patch = k("diff", text=False).stdout
    assert b"rename from src/deep/long.txt" in patch and b"new mode 100755" in patch
    k.host("cd ../copy; git apply -; git branch new", input=patch, text=False)
    k.host("chmod 600 ../copy/notes")
    assert files_in(k.base / "copy") == files_in(k.workspace)
    assert [ref["name"] for ref in k.json("diff")["refs"]] == ["refs/heads/new"]
    assert "src/deep/long.txt => moved.txt" in ok(k("diff", "--stat"))
    assert kinds(k, "--", "src/5.txt", "new.bin") == {"src/5.txt": "modified", "new.bin": "added"}
    ok(k("undo", "--", "6.txt", cwd=k.workspace / "src"))
    assert k.exists("src/6.txt") and k.exists("new.bin")


def test_on_a_terminal(k):
    k.host("echo old > file; touch gone")
    script = r"printf '\033]0;title\007\n' > file; rm gone; mkdir -p a/.vscode; touch a/.vscode/tasks.json"
    terminal = Terminal(k, "run", "--", "sh", "-c", script)
    terminal.expect("3 files changed, \x1b[31m1 deleted\x1b[m, \x1b[31m1 protected\x1b[m; keepup diff, keepup undo")
    assert terminal.status() == 0
    terminal = Terminal(k, "diff", env={"PAGER": "sed 's/^/paged /'"})
    terminal.expect("paged \x1b[31m-old")
    assert terminal.status() == 0 and b"title" in terminal.raw and b"\x1b]" not in terminal.raw
    terminal = Terminal(k, "diff", env={"PAGER": "", "NO_COLOR": "1"})
    assert terminal.status() == 0 and b"-old" in terminal.raw and b"\x1b" not in terminal.raw
    assert k.ww("touch quietly").stderr == ""


def test_a_slow_checkpoint_shows_progress(k):
    k.host("truncate -s 99M $(seq 45)")
    terminal = Terminal(k, "run", "--", "true")
    terminal.expect("saving the workspace for undo: copied ")
    terminal.expect(" of 45 files")
    os.kill(k.daemon_pid(), signal.SIGKILL)
    assert terminal.status() == 125


def test_the_change_set_is_logged_even_with_history_off(k):
    ok(k.ww("touch made", "-p", "ci"))
    [record] = k.records("changes")
    assert record["step"] is None and [change["path"] for change in record["changes"]] == ["made"]
    assert "| added | file | made |" in ok(k("audit", "export", "--format", "summary"))
    assert k.json("history") == []


def test_no_program_that_the_workspace_names_is_run(k):
    k.repository()
    mark = k.base / "ran"
    k.host(
        f"""printf '* filter=f diff=f merge=f\\n' > .gitattributes; echo big/ > .gitignore; mkdir big; seq 9999 > big/x
        seq 20 > file; printf '#!/bin/sh\\ntouch {mark}\\n' > evil; chmod +x evil
        for hook in reference-transaction post-index-change post-checkout; do cp evil .git/hooks/$hook; done
        for key in filter.f.clean filter.f.smudge diff.f.textconv diff.external merge.f.driver core.fsmonitor \\
          core.pager core.alternateRefsCommand; do git config $key $PWD/evil; done"""
    )
    limit(k, "max_file: 1K")
    ok(k.ww("sed -i 2d file", "--stage"))
    ok(k.ww("sed -i 18d file"))
    for words in (["diff"], ["apply"], ["undo"], ["checkpoint"]):
        assert Terminal(k, *words, env={"PAGER": "cat"}).status() == 0
    assert not mark.exists()
    k.host("git status")
    assert mark.exists()


def test_a_changed_gitignore_cleans_nothing_away(k):
    k.repository()
    k.host("echo '*.old' > .gitignore; touch kept.old")
    ok(k.ww("echo '*.new' > .gitignore"))
    k.write("kept.new")
    ok(k("undo"))
    assert k.read(".gitignore") == "*.old\n" and k.exists("kept.old") and k.exists("kept.new")


def test_what_is_too_large_is_named_and_never_claimed(k):
    k.repository()
    limit(k, "max_file: 64K")
    k.host("echo cache/ > .gitignore; mkdir cache; for n in 1 2 3; do head -c 30K /dev/urandom > cache/$n; done")
    k.host("truncate -s 1G huge; echo small > small")
    result = k.ww("rm -r huge cache small")
    assert "not kept for undo" in result.stderr and "huge (1" in result.stderr and "cache/ (" in result.stderr
    assert [path for path, change in changes(k).items() if change["restorable"]] == ["small"]
    assert "not restorable" in k("undo").stderr and k.exists("small") and not k.exists("huge")


def test_what_is_moved_out_of_a_large_folder_comes_back(k):
    k.repository()
    limit(k, "max_file: 64K")
    k.host("echo data/ > .gitignore; mkdir data; for n in 1 2 3; do head -c 30K /dev/urandom > data/$n; done")
    before = snapshot(k.workspace)
    ok(k.ww("mv data data.old"))
    assert k("undo").stderr == "" and snapshot(k.workspace) == before


def test_what_is_left_running_is_listed(k):
    ok(k("up", "dev"))
    ok(k("exec", "dev", "--", "sh", "-c", "(until [ -e go ]; do sleep 0.02; done; touch made) > /dev/null 2>&1 &"))
    k.write("go")
    eventually(lambda: k.exists("made"))
    assert len(k.json("history")) == 1
    ok(k("undo"))
    assert k.exists("go") and not k.exists("made")


def test_a_state_that_cannot_be_saved(k):
    limit(k, "max_size: 1M")
    k.write("data/big", os.urandom(2 << 20))
    k.profile("sure", "extends: workspace-write\nhistory: true\n")
    refused(k.ww("touch ran", "-p", "sure"), 125, "max_size", "data/big (2")
    assert not k.exists("ran")
    result = k.ww("echo started >&2; touch ran")
    assert ok(result) == "" and result.stderr.index("data/big (2") < result.stderr.index("started")
    limit(k, "max_size: 10M")
    assert k.ww("rm data/big", "-p", "sure").stderr == ""
    ok(k("undo"))
    assert k.exists("data/big")


def test_a_full_disk(root):
    k = root
    disk = k.folder(k.state)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m,mode=700", "tmpfs", disk], check=True)
    try:
        k.write("big", os.urandom(20 << 20))
        k.profile("sure", "extends: workspace-write\nhistory: true\n")
        refused(k.ww("touch ran", "-p", "sure"), 125, "too full", "big (20")
        refused(k.ww("touch ran", "--stage"), 125, "big (20")
        assert "too full" in k.ww("touch ran").stderr
        ok(k("undo"))
        assert not k.exists("ran")
    finally:
        k("daemon", "stop")
        subprocess.run(["umount", "-l", disk], check=True)


def test_steps_expire_and_a_stage_does_not(k):
    ok(k.ww("head -c 1M /dev/urandom > file"))
    ok(k.ww("touch staged", "--stage"))
    limit(k, "keep: 1ms")
    assert [step["staged"] for step in k.json("history")] == [True]
    sizes = {row["what"]: row for row in k.json("clean", "--dry-run")}
    assert sizes["history"]["bytes"] > 1 << 20 < sizes["stages"]["bytes"] and not sizes["history"]["freed"]
    assert "has not been applied, so it stays" in k("clean").stderr
    assert sum(row["bytes"] for row in k.json("clean", "--dry-run")) < 200_000
    limit(k, "keep: 1d")
    ok(k("apply"))
    ok(k.ww("rm file staged"))
    ok(k("undo"))
    assert k.exists("file") and k.exists("staged")


def test_the_oldest_steps_make_room(k):
    limit(k, "max_size: 4M")
    said = "".join(k.ww("head -c 1M /dev/urandom > file").stderr for _ in range(6))
    assert "dropped its oldest" in said and 1 <= len(k.json("history")) < 4
    ok(k("undo"))


@pytest.mark.parametrize(
    "text, phrase", [("keep: soon", "soon"), ("max_size: lots", "lots"), ("max_fil: 1M", "max_file")]
)
def test_a_bad_limit_is_named_and_undo_still_works(k, text, phrase):
    ok(k.ww("touch made"))
    limit(k, text)
    refused(k.ww("true"), 125, "config.yaml:2", phrase)
    ok(k("undo"))
    assert not k.exists("made")


def test_a_project_cannot_turn_history_off(k):
    k.write(".keepup/profiles/quiet.yaml", "extends: workspace-write\nhistory: false\n")
    assert k.ww("touch made", "-p", "quiet").returncode in (75, 77) and not k.exists("made")
    k.profile("mine", "extends: workspace-write\nhistory: false\n")
    ok(k.ww("touch made", "-p", "mine"))
    assert k.json("history") == []


def test_a_deep_dotenv_is_named_once(k):
    k.host("git init -q .; mkdir api web; echo A=1 | tee api/.env web/.env; git add web")
    first = k.ww("cat api/.env")
    assert first.stdout == "A=1\n" and "api/.env" in first.stderr and "'**/.env'" in first.stderr
    assert "web/.env" not in first.stderr
    ok(k("daemon", "stop"))
    assert k.ww("true").stderr == "" and ok(k.ww("cat api/.env", "--hide", "**/.env")) == ""


def test_a_quiet_workspace_cuts_a_step(k):
    process = k.start_ready("touch first; echo ready; read word; touch second")
    began = time.monotonic()
    eventually(lambda: (time.sleep(1), k.json("history"))[1], 60)
    assert time.monotonic() - began > 25
    process.stdin.write("go\n")
    ok(finish(process))
    assert kinds(k, "last") == {"second": "added"}


def test_more_events_than_the_kernel_queues(k):
    k.write("last", "old")
    ok(k.ww("true"))
    k.host("mkdir many; cd many; seq 9000 | xargs touch")
    ok(k.ww("cd many; ls | xargs touch; ls | xargs chmod +x; echo new > ../last"))
    assert len(changes(k)) == 9001
    ok(k("undo"))
    assert k.read("last") == "old"


def test_the_hook_records_too(k):
    event = {"cwd": str(k.workspace), "tool_name": "Bash", "tool_input": {"command": "touch made"}}
    reply = json.loads(ok(k("hook", input=json.dumps({"hook_event_name": "PreToolUse", **event}))))
    k.host(reply["hookSpecificOutput"]["updatedInput"]["command"])
    assert kinds(k) == {"made": "added"}
