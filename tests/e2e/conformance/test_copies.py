"""A sandbox on another machine works on a copy of the workspace, and its changes come back through the gate."""

import json
import os
import signal

import pytest

from harness import PIPE, REMOTE, eventually, finish, ok, refused
from terminal import Terminal
from trees import finish_after_word, kinds, lived_in_repository, snapshot

pytestmark = pytest.mark.skipif(not REMOTE, reason="the workspace is mounted")

CHANGES = """
import mmap, os, shutil
with open("mapped", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
    memory[0:1] = b"x"
os.link("linked", "other"); open("other", "a").write("x"); os.unlink("other")
times = os.stat("backdated"); open("backdated", "w").write("9876543210")
os.utime("backdated", ns=(times.st_atime_ns, times.st_mtime_ns))
os.chmod("moded", 0o700); os.rename("dir", "renamed"); os.makedirs("empty/inner")
shutil.rmtree("tree"); os.symlink("/etc/passwd", "tree")
os.unlink("file"); os.mkdir("file"); open(b"file/caf\\xe9 \\n", "w").write("x" * 300000)
os.mkdir("closed"); open("closed/inner", "w").close(); os.chmod("closed/inner", 0o400); os.chmod("closed", 0o500)
"""


def shell(k, script, **options):
    return k("exec", "dev", "--", "sh", "-ec", script, **options)


def newest_run(k):
    return k.json("history")[0]["run"]


def test_every_change_comes_back_as_one_step(anyone):
    k, twin = anyone, anyone.base / "twin"
    for name in ("mapped", "linked", "backdated", "moded", "dir/inner", "tree/a/b", "file"):
        k.write(name, "0123456789")
    before = snapshot(k.workspace)
    k.host(f"cp -a . {twin}")
    ok(k.complete(["python3", "-c", CHANGES], cwd=twin))
    assert ok(k("run", "--", "python3", "-c", CHANGES)) == ""
    assert snapshot(k.workspace) == snapshot(twin)
    [step] = k.json("history")
    assert step["command"].startswith("python3") and not step["staged"] and k.records("changes")
    ok(k("undo"))
    assert snapshot(k.workspace) == before


def test_the_copy_is_as_the_workspace_is(k):
    lived_in_repository(k)
    look = (
        "find . -path ./.git -prune -o -printf '%p %m %l\\n' -type f -printf '%s %T@\\n' | sort | cat -v; git status -s"
    )
    look += "; git log --stat"
    assert ok(k.ww(look)) == ok(k.ro(look)) == k.host(look, env={"GIT_OPTIONAL_LOCKS": "0"})


def test_under_read_only_nothing_comes_back(k):
    k.write("file")
    result = k.ro("! touch made; for copy in /.keepup-files/*; do echo behind > $copy/file; done; cat file")
    assert ok(result) == "behind\n" and "denied fileWrite" in result.stderr
    assert os.listdir(k.workspace) == ["file"] and k.read("file") == "content\n" and k.json("history") == []


def test_hidden_files_are_not_sent_and_cannot_be_replaced(k):
    data = k.write(k.home / "data/plain").parent
    for name in (".env", "keys/a.pem", "conf/deep/secret", data / "secret"):
        k.write(name, "private\n")
    k.profile(
        "p", f"extends: workspace-write\nhide: [keys/, '**/secret', {data}/secret]\nreadable_directories: [{data}]"
    )
    script = (
        f"! grep -rs private /.keepup* . {data}; cat {data}/plain; ! touch {data}/new; rm -rf .env keys; mv conf moved"
    )
    result = k.ww(f"{script}; echo other > .env", "-p", "p")
    assert ok(result) == "content\n" and "being ignored or hidden: .env" in result.stderr
    assert {k.read(name) for name in (".env", "keys/a.pem", "conf/deep/secret")} == {"private\n"}
    assert ok(k.ro("cat .env", "--show", ".env")) == "private\n"


def test_a_later_sandbox_finds_nothing_of_what_an_earlier_one_was_sent(k):
    k.write("large", "private\n" * 20000)
    k.write("kept", "original\n" * 20000)
    ok(k.ww("for file in $(find /.keepup-cache -type f 2> /dev/null); do echo x > $file; done; head -1 large"))
    script = "! grep -rls ^private /.keepup-files /.keepup-cache /proc/1/fd/*/ .; uniq kept"
    assert ok(k.ww(script, "--hide", "large")) == "original\n"
    ok(k.ww("true"))
    k.await_spare()
    (k.workspace / "large").unlink()
    assert ok(k.ww(script)) == "original\n" and k.records("start")[-1]["spare"]


def test_a_protected_path_asks_and_the_rest_lands(k):
    k.repository()
    k.policy("rules: [{path: locked, decision: deny}]")
    script = "echo x | tee .envrc plain locked .git/hooks/pre-commit; git config core.fsmonitor x"
    result = k.ww(script)
    refused(result, 75, ".envrc", "stays in a stage", "hooks are not brought back: config, hooks/pre-commit")
    assert "--writable" not in result.stderr
    assert k.exists("plain") and not any(map(k.exists, (".envrc", "locked", ".git/hooks/pre-commit")))
    assert "fsmonitor" not in k.read(".git/config")
    k.resolve("--allow")
    refused(k("apply"), 77, "locked")
    assert k.exists(".envrc") and not k.exists("locked")
    refused(k.ww("git init -q --bare bare; git init -q inner", "-a", "never"), 77, "bare/config", "inner/.git")
    assert not k.exists("bare/config") and not k.exists("inner/.git")


@pytest.mark.parametrize("key, status", [("y", 0), ("n", 77), ("\x03", 77)])
def test_on_a_terminal_it_asks_at_once(k, key, status):
    terminal = Terminal(k, "run", "--", "touch", ".envrc")
    terminal.expect(".envrc")
    terminal.answer(key)
    assert terminal.status() == status and k.exists(".envrc") == (key == "y")


def test_the_users_edits_are_merged_or_leave_a_stage(k):
    k.host("seq 20 > file")
    run = k.start_ready("sed -i 2s/.*/theirs/ file; echo ready; read word")
    k.host("sed -i 18s/.*/mine/ file")
    ok(finish_after_word(run))
    assert k.read("file") == k.host("seq 20 | sed -e 2s/.*/theirs/ -e 18s/.*/mine/")

    run = k.start_ready("sed -i 5s/.*/theirs/ file; touch other; echo ready; read word")
    k.host("sed -i 5s/.*/mine/ file")
    mine = snapshot(k.workspace)
    refused(finish_after_word(run), 125, "conflict with yours in file", f"keepup apply {newest_run(k)}")
    assert snapshot(k.workspace) == mine and kinds(k) == {"file": "modified", "other": "added"}
    ok(k("apply", "--force"))
    assert k.read("file").split()[4] == "theirs"
    ok(k("undo"))
    assert snapshot(k.workspace) == mine


def test_ignored_folders_are_there_and_do_not_come_back(k):
    k.write(".gitignore", "build/\nout/\n")
    k.repository()
    k.write("build/old")
    result = k.ww("cat build/old; rm build/old; mkdir -p out/deep; touch build/new out/deep/new made")
    assert ok(result) == "content\n" and "being ignored or hidden: build, out\n" in result.stderr
    assert k.host("ls build; ls") == "old\nbuild\nmade\ntracked\n"
    result = k.ww("echo out/ > .gitignore; mkdir out; touch build/new out/new")
    refused(result, 0, "being ignored or hidden: out\n")
    assert k.exists("build/new") and not k.exists("out")


def test_the_name_of_a_file_that_is_being_written_does_not_stop_a_landing(k):
    ok(k.ww("mkdir -p folder/.keepup-partial/inner; touch folder/file"))
    assert os.listdir(k.workspace / "folder") == ["file"]


@pytest.mark.parametrize("prepare, folder", [("true", "."), ("git worktree add -q ../linked", "../linked")])
def test_commits_come_back_as_a_branch(anyone, prepare, folder):
    k, where = anyone, anyone.workspace / folder
    k.repository()
    k.host(prepare)
    result = k.ww(
        "echo two > tracked; git commit -qam second; git gc -q; git commit -q --allow-empty -m third", cwd=where
    )
    [branch] = k.host("git branch --list 'keepup/*'").split()
    refused(result, 0, f"the commits are on the branch {branch}")
    assert k.host(f"git fsck --strict 2>&1; git log --format=%s {branch}") == "third\nsecond\nfirst\n"
    assert k.host(f"git reset -q {branch}; git status --short", cwd=where) == ""


@pytest.mark.parametrize(
    "before, inside",
    [
        ("git checkout -q --detach", "true"),
        ("true", "git switch -qc a; git commit -q --allow-empty -m left; git switch -qc z @~"),
    ],
)
def test_the_branch_is_where_head_was_left(k, before, inside):
    k.repository()
    k.host(before)
    ok(k.ww(f"{inside}; echo two > tracked; git commit -qam second"))
    assert k.host(f"git log --format=%s keepup/{newest_run(k)}") == "second\nfirst\n"


def test_a_linked_worktree_keeps_its_git_file(k):
    k.repository()
    k.host("git worktree add -q ../linked")
    ok(k.ww("rm .git; git init -q; git add .; touch made", cwd=k.workspace / "../linked"))
    assert k.host("git -C ../linked status --short") == "?? made\n"


def test_a_forged_object_stops_the_landing(k):
    k.repository()
    forge = """echo two > tracked; git commit -qam second
    path() { echo .git/objects/$(echo $1 | sed 's|..|&/|'); }
    good=$(path $(git rev-parse HEAD:tracked)); rm -f $good
    cp $(path $(echo evil | git hash-object -w --stdin)) $good"""
    before = snapshot(k.workspace, objects=True)
    refused(k.ww(forge), 125, "cannot be brought")
    assert snapshot(k.workspace, objects=True) == before


def test_a_named_sandbox_follows_the_workspace_both_ways(k):
    k.repository()
    k.write("gone/inner")
    ok(k("up", "dev"))
    ok(shell(k, "echo inside > made; echo OWN=1 > .env.local; git add made"))
    k.host("echo outside > tracked; rm -r gone; echo private > .env")
    assert ok(shell(k, "cat tracked made .env.local .env; ls; git commit -qm second")) == (
        "outside\ninside\nOWN=1\nmade\ntracked\n"
    )
    k.host("git add tracked")
    ok(shell(k, "git commit -q --allow-empty -m third"))
    newest = k.host("git for-each-ref --format='%(subject) %(refname)' refs/heads/keepup | grep third").split()[1]
    assert k.host(f"git ls-tree --name-only {newest}; git show {newest}:tracked") == "made\ntracked\none\n"

    ok(shell(k, "(while [ ! -e /tmp/go ]; do sleep 0.02; done; sleep 0.5; touch late) > /dev/null 2>&1 &"))
    ok(shell(k, "touch /tmp/go"))
    eventually(lambda: os.path.exists(f"/proc/{k.guests()[0]}/root{k.workspace}/late"))
    ok(k("down", "dev"))
    assert k.exists("late")


def test_what_a_new_env_symlink_leads_to_is_not_sent(k):
    ok(k("up", "dev"))
    k.host("mkdir conf; echo private > conf/variables; echo plain > conf/other; ln -s conf/variables .env")
    assert ok(shell(k, "cat .env conf/*")) == "plain\n"


def test_down_brings_back_what_a_running_command_has_changed(k):
    ok(k("up", "dev"))
    running = k.start("exec", "dev", "--", "sh", "-c", "touch made; echo ready; sleep 60")
    assert running.stdout.readline() == "ready\n"
    ok(k("down", "dev"))
    refused(finish(running), 125, "came back when the sandbox was taken down")
    assert k.exists("made")


def test_what_does_not_land_leaves_a_named_sandbox_too(k):
    ok(k("up", "dev", "-a", "never"))
    refused(shell(k, "touch .envrc plain"), 77)
    assert ok(shell(k, "ls -A")) == "plain\n"
    assert kinds(k, next(step["id"] for step in k.json("history") if step["staged"])) == {".envrc": "added"}


def test_a_named_stage_stays_apart(k):
    ok(k("up", "dev", "--stage"))
    ok(shell(k, "echo one > file"))
    k.write("mine")
    assert ok(shell(k, "echo two >> file; ls")) == "file\n" and not k.exists("file")
    ok(k("down", "dev"))
    ok(k("apply", "dev"))
    assert k.read("file") == "one\ntwo\n"


def test_a_command_that_times_out_or_is_left_still_has_its_changes(k):
    refused(k.ww("touch first; sleep 60", "--timeout", "1s"), 124)
    k.start_ready("touch second; echo ready; sleep 60").kill()
    eventually(lambda: k.exists("second"))
    assert k.exists("first")


def test_a_lost_sandbox_changes_nothing(k):
    run = k.start_ready("touch made; echo ready; sleep 60")
    os.kill(k.used_guests()[0], signal.SIGKILL)
    refused(finish(run), 125, "ended before the command did", "not brought back")
    assert not k.exists("made") and k.json("history") == []


def test_a_stalled_download_holds_up_nothing_else(k, servers):
    sent = []
    port = servers.http(lambda request: (200, {}, (sent.append(1) or bytes(1 << 20) for _ in range(500))))
    script = f"curl -s 127.0.0.1:{port} | sleep 60 & echo ready; while read line; do echo got-$line; done"
    terminal = Terminal(k, "run", "--host-port", port, "--", "sh", "-c", script)
    terminal.expect("ready")
    eventually(lambda: sent)
    terminal.type("word\r")
    terminal.expect("got-word")
    assert len(sent) < 100
    terminal.type("\x03")
    assert terminal.status() == 130


def test_a_push_is_judged_by_its_refs(forge):
    forge.repository()
    forge.k.policy("rules: [{push: 'refs/heads/agent/*', decision: allow}]")
    commit = "git commit -q --allow-empty -m more"
    ok(forge.run(f"{commit}; git push origin HEAD:agent/a"))
    assert forge.run(f"{commit}; git push origin HEAD:main").returncode != 0
    assert [record["decision"] for record in forge.k.records("decision", kind="push")] == ["allow", "deny"]


def test_services_with_images(k, postgres, redis):
    k.write("init/table.sql", "create table made (n int);")
    database = {"image": postgres, "environment": {"POSTGRES_PASSWORD": "pa$$(HOME)"}, "ports": ["5432"]}
    database["volumes"] = ["./init:/docker-entrypoint-initdb.d"]
    database["healthcheck"] = {"test": "pg_isready -h localhost && psql -U postgres -c 'select * from made'"}
    k.write(
        "compose.yaml", json.dumps({"services": {"db": database, "cache": {"image": redis, "ports": ["6380:6379"]}}})
    )
    k.profile("p", f"extends: locked-down\ncompose: {k.workspace}/compose.yaml")
    run = k.start(
        "run", *k.trust("-p", "p"), "--", "sh", "-c", "redis-cli -h cache ping; redis-cli -p 6380 ping; cat", stdin=PIPE
    )
    assert run.stdout.readline() == run.stdout.readline() == "PONG\n", run.stderr.read()
    eventually(lambda: "ready to accept connections" in k("logs", "db").stdout)
    assert len({record["sandbox"]["container_id"] for record in k.records("service")} - k.used_ids()) == 2
    run.stdin.write("done\n")
    ok(finish(run))


def test_a_service_with_an_image_that_fails_or_dies(k, redis):
    service = {"image": redis, "ports": [6379]}
    k.profile("p", json.dumps({"services": {"cache": {**service, "command": "sh -c 'echo last words; exit 3'"}}}))
    refused(k.ww("true", "-p", "p"), 125, "the service 'cache' exited with status 3", "cache | last words")
    k.profile("p", json.dumps({"services": {"cache": service}}))
    refused(k.ww("redis-cli shutdown nosave; sleep 30", "-p", "p"), 125, "the service 'cache' exited with status 0")


def test_what_cannot_be_done_is_refused_by_name(k):
    file = k.write(k.home / "data/file")
    refused(k.ww("true", "--image", "host"), 125, "the host's toolchain", "--image")
    refused(k.ww("true", "-p", "full-access", "-a", "never"), 125, "full-access")
    refused(k.ww("true", "--writable", file.parent), 125, "--writable", str(file.parent), "--readable")
    refused(k.ww("true", "--readable", file), 125, "single file")
    ok(k.ww(f"test -s {file}", "--readable", file.parent))


def test_doctor_and_a_dry_run(k):
    checks = {check["name"]: check for check in k.json("doctor")["checks"]}
    assert checks["engine"]["status"] == checks["toolchain"]["status"] == "pass"
    assert "fail" not in {check["status"] for check in checks.values()}
    assert k.json("run", "--dry-run", "--", "true")["image"] == "toolbox:test"
