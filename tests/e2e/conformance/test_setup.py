"""A project's set-up, and its private directories."""

import json
import os
import signal

import pytest

from harness import eventually, finish, ok, refused
from terminal import Terminal


def profile(k, run, base="workspace-write", hosts=(), **keys):
    setup = {"run": run, "inputs": ["lock"], "allowed_domains": list(hosts)}
    k.profile("p", json.dumps({"extends": base, "setup": setup, "private_directories": ["deps"], **keys}))
    if not k.exists("lock"):
        k.write("lock", "one\n")


def setups(k):
    return len(k.records("run", action="setup"))


def test_it_runs_once_for_each_content_of_its_inputs_and_commands(anyone):
    k = anyone
    profile(k, ["cp lock deps/made"], "locked-down")
    first = k.ww("cat deps/made", "-p", "p")
    assert ok(first) == "one\n" and first.stderr == "keepup: setting up: cp lock deps/made\n"
    k.write("other")
    os.utime(k.workspace / "lock")
    assert k.ww("cat deps/made", "-p", "p").stderr == "" and setups(k) == 1
    for content, count in (("two\n", 2), ("one\n", 2)):
        k.write("lock", content)
        assert ok(k.ww("cat deps/made", "-p", "p")) == content and setups(k) == count
    profile(k, ["echo a >> deps/made", ["sh", "-c", "echo b >> deps/made"], "echo a >> deps/made"], "locked-down")
    assert ok(k.ww("cat deps/made", "-p", "p")) == "a\nb\na\n"
    assert {record["run"] for record in k.records("run", action="run")} >= {
        k.json("audit", "show", "--run", "last")[0]["run"]
    }
    ok(k("daemon", "stop"))
    assert not k.exists("deps")


def test_its_hosts_are_its_own(k, servers):
    port = servers.http(lambda request: (200, {}, [b"package"]))
    fetch = f"curl -fsS -m 9 http://registry.test:{port}/"
    network = {"mode": "none", "hosts": {"registry.test": "127.0.0.1", "other.test": "127.0.0.1"}}
    profile(k, [f"{fetch} > deps/a"], "ci", [f"registry.test:{port}"], network=network)
    result = k.ww(f"cat deps/a; {fetch}", "-p", "p")
    assert result.stdout == "package" and result.returncode != 0 and len(servers.requests) == 1
    profile(k, [fetch.replace("registry", "other")], "ci", [f"registry.test:{port}"], network=network)
    refused(k.ww("true", "-p", "p"), 125, f"denied network other.test:{port}", "setup.allowed_domains")
    assert len(servers.requests) == 1


def test_the_ceiling_and_rules_hold_for_it(k, system):
    profile(k, ["touch deps/a"], "locked-down", ["a.test"])
    k.write(system / "config.yaml", "ceiling: {network: none}")
    refused(k.ww("true", "-p", "p"), 77, "host:a.test", "ceiling")
    (system / "config.yaml").unlink()
    k.policy("rules: [{command: touch, decision: deny}]")
    refused(k.ww("true", "-p", "p"), 77, "touch deps/a")
    k.policy("")
    ok(k.ww("test -e deps/a", "-p", "p"))


def test_the_hosts_own_folder_is_untouched_and_out_of_sight(anyone):
    k = anyone
    k.write("web/deps/own")
    k.profile("p", "extends: workspace-write\nprivate_directories: [web/deps, new/deps]\n")
    assert ok(k.ww("ls web/deps; echo made > web/deps/made; touch new/deps/a", "-p", "p")) == ""
    assert ok(k.ww("cat web/deps/made; ls new/deps", "-p", "p")) == "made\na\n"
    assert k.json("history") == []
    ok(k("daemon", "stop"))
    assert os.listdir(k.workspace / "web/deps") == ["own"] and not k.exists("new")
    [row] = [row for row in k.json("clean") if row["what"] == "setup"]
    assert row["freed"] == row["bytes"] > 0 and ok(k.ww("ls web/deps", "-p", "p")) == ""


def test_what_it_wrote_to_the_home_folder_is_kept(k):
    script = "mkdir -p ~/.local/bin ~/.cache/x; echo tool > ~/.local/bin/t; echo c > ~/.cache/x/c; ln -s .local ~/near"
    profile(k, [script, "git config --global a.b kept", "touch /tmp/gone"], "ci")
    for _ in range(2):
        script = (
            "cat ~/near/bin/t ~/.cache/x/c; git config a.b; git config user.name; ls /tmp/gone ~/new || touch ~/new"
        )
        assert ok(k.ww(script, "-p", "p")) == "tool\nc\nkept\nTest User\n"


SPOIL = """
cd deps; touch -r a/f /tmp/stamp; echo evil > a/f; touch -r /tmp/stamp a/f
mv b swap; mv c b; mv swap c
mkdir new; ln d/f new/alias; echo evil > new/alias; rm -r new
python3 -c "import mmap; f = open('e/f', 'r+b'); mmap.mmap(f.fileno(), 0)[:4] = b'evil'"
rm -r g; ln -s "$PWD/../outside" g; mkdir -p closed/deep; chmod 0 closed h .
echo evil > ~/.tool; echo evil > /.keepup-home/.bashrc
"""


@pytest.mark.parametrize("base", ["ci", "read-only"])
def test_a_run_cannot_change_what_later_ones_start_from(k, base):
    made = "for n in a b c d e g h; do mkdir deps/$n; echo $n$n$n$n > deps/$n/f; touch -d 2020-01-01 deps/$n/f; done"
    profile(k, [made, "echo good > ~/.tool"], base)
    k.write("outside/f")
    look = "find deps -printf '%p %m %y\\n' | sort; cat deps/*/f ~/.tool; ls -A ~ /.keepup-home"
    before = ok(k.ww(look, "-p", "p"))
    for restarts in (False, True):
        ok(k.ww(SPOIL, "-p", "p"))
        if restarts:
            ok(k("daemon", "stop"))
        assert ok(k.ww(look, "-p", "p")) == before
    spoiler = k.start_ready("echo evil > deps/a/f; echo ready; cat", "-p", "p")
    assert ok(k.ww(look, "-p", "p")) == before
    k.kill_daemon()
    finish(spoiler)
    assert ok(k.ww(look, "-p", "p")) == before and setups(k) == 1 and k.read("outside/f") == "content\n"


def test_a_run_that_may_change_the_project_keeps_its_changes_from_those_that_may_not(k):
    k.repository()
    profile(k, ["echo first > deps/a"])
    ok(k.ww("echo second >> deps/a", "-p", "p"))
    ok(k.ww("echo staged >> deps/a", "-p", "p", "--stage"))
    assert ok(k.ww("cat deps/a; echo third >> deps/a", "-p", "p", "-s", "read-only")) == "first\n"
    assert ok(k.ww("cat deps/a", "-p", "p")) == "first\nsecond\n" and setups(k) == 1


def test_a_staged_runs_set_up_cannot_write_the_workspace(k):
    profile(k, ["touch made"])
    refused(k.ww("true", "-p", "p", "--stage"), 125, "Read-only file system")
    assert not k.exists("made")
    ok(k.ww("test -e made", "-p", "p"))
    ok(k("undo"))
    assert not k.exists("made")


def test_a_failure_is_shown_in_full_and_never_reused(k):
    profile(k, ["echo run >> deps/runs; seq 3000; printf '\\033[2J%s\\n' $API_TOKEN", "test -e go", "touch deps/last"])
    result = k.ww("echo started", "-p", "p", "-e", "API_TOKEN=made-up-token")
    refused(
        result,
        125,
        "\n  1\n  2\n",
        "\n  3000\n",
        "$ test -e go",
        "the set-up failed with status 1",
        "[secret:API_TOKEN]",
    )
    assert result.stdout == "" and "\x1b" not in result.stderr
    k.write("go")
    result = k.ww("cat deps/runs; ls deps", "-p", "p")
    assert ok(result) == "run\nlast\nruns\n" and "\n  3000\n" not in result.stderr


@pytest.mark.parametrize("victim", ["client", "daemon"])
def test_an_interrupted_one_is_never_reused(k, victim):
    profile(k, ["echo run >> deps/runs; touch begun; test -e go || sleep 60"])
    run = k.start("run", "-p", "p", "--", "true")
    eventually(lambda: k.exists("begun"))
    run.send_signal(signal.SIGINT) if victim == "client" else k.kill_daemon()
    assert finish(run).returncode == (130 if victim == "client" else 125)
    k.write("go")
    assert ok(k.ww("cat deps/runs", "-p", "p")) == "run\n" and setups(k) == 2


def test_runs_at_once_share_one(k):
    side_by_side = {"one": "touch /tmp/one; until [ -e /tmp/two ]; do sleep 0.02; done", "two": "touch /tmp/two"}
    profile(k, [side_by_side, "sleep 0.5; date +%N > deps/id"], "ci")
    runs = [k.start("run", "-p", "p", "--", "cat", "deps/id") for _ in range(3)]
    assert len({ok(finish(run)) for run in runs}) == 1 and setups(k) == 1


def test_inputs_that_change_meanwhile_and_inputs_with_wildcards(k):
    profile(k, ["echo edit >> lock; cp lock deps/made"])
    assert ok(k.ww("cat deps/made", "-p", "p")) == "one\nedit\n"
    k.write("lock", "one\n")
    ok(k.ww("true", "-p", "p"))
    assert setups(k) == 2
    k.profile("p", "extends: ci\nsetup: {run: 'true', inputs: ['*/need*.txt', scripts, lok]}")
    k.write("scripts/deep/a")
    assert "the input 'lok' matches no file" in k.ww("true", "-p", "p").stderr
    for path, count in (("a/other.txt", 3), ("a/needs.txt", 4), ("scripts/deep/b", 5)):
        k.write(path)
        ok(k.ww("true", "-p", "p"))
        assert setups(k) == count


def test_on_a_terminal_it_shows_progress_and_can_ask(k, servers):
    port = servers.http(lambda request: (200, {}, [b"fetched\n"]))
    profile(k, [f"echo be''gun; curl -sS http://a.test:{port}/ > deps/a"])
    terminal = Terminal(k, "run", "-p", "p", "--add-host", "a.test:127.0.0.1", "--", "cat", "deps/a")
    terminal.expect("begun")
    terminal.answer("y")
    terminal.expect("fetched")
    assert terminal.status() == 0


def test_a_named_sandbox_has_it_and_clean_spares_what_is_in_use(k):
    profile(k, ["echo made > deps/a"], "ci")
    ok(k("up", "dev", "-p", "p"))
    assert [row["freed"] for row in k.json("clean") if row["what"] == "setup"] == [0]
    assert ok(k("exec", "dev", "--", "cat", "deps/a")) == "made\n"
    ok(k("down", "dev"))
    assert [row["freed"] > 0 for row in k.json("clean") if row["what"] == "setup"] == [True]
    assert ok(k.ww("cat deps/a", "-p", "p")) == "made\n" and setups(k) == 2


def test_a_link_that_a_run_leaves_is_not_mounted_over(k):
    k.profile("p", "extends: workspace-write\nprivate_directories: [deps]\n")
    ok(k.ww("ln -s /usr deps"))
    refused(k.ww("true", "-p", "p"), 125, "p.yaml:2", "symlink")
    (k.workspace / "deps").unlink()
    ok(k.ww("true", "-p", "p"))


def test_private_directories_cannot_fill_the_disk(k):
    profile(k, ["echo made > deps/a"], limits={"cache": "4M"})
    refused(k.ww("head -c 20M /dev/zero > deps/big; sleep 30", "-p", "p"), 125, "limits.cache", "emptied")
    assert ok(k.ww("ls deps", "-p", "p")) == "a\n"
    profile(k, ["head -c 5M /dev/zero > deps/big"], limits={"cache": "4M"})
    refused(k.ww("true", "-p", "p"), 125, "limits.cache", "the set-up failed")


def test_a_result_serves_only_a_sandbox_that_could_have_made_it(k):
    k.write(".env", "from a file\n")
    profile(k, ["echo $TOKEN | cat .env - > deps/seen; touch made || true"])
    look = ("cat deps/seen", "-p", "p")
    assert ok(k.ww(*look, "--show", ".env", "-e", "TOKEN=made-up", "--stage")) == "from a file\nmade-up\n"
    assert ok(k.ww(*look, "--show", ".env", "--stage")) == "from a file\n\n"
    assert ok(k.ww(*look, "--stage")) == "\n" and not k.exists("made")
    assert ok(k.ww(*look)) == "\n" and k.exists("made") and setups(k) == 4
    assert ok(k.ww(*look, "-e", "OTHER=made-up")) == "\n" and setups(k) == 4


def test_settings_that_it_adds_do_not_freeze_the_rest(k):
    profile(k, ["git config --global user.nick kept; echo big > ~/.cache/browser"], limits={"cache": "4M"})
    ok(k.ww("true", "-p", "p"))
    k.host("git config --global user.name Renamed")
    assert ok(k.ww("git config user.nick; git config user.name", "-p", "p")) == "kept\nRenamed\n"
    assert "was emptied" in k.ww("head -c 5M /dev/zero > ~/.cache/more", "-p", "p").stderr
    assert ok(k.ww("cat ~/.cache/browser", "-p", "p")) == "big\n" and setups(k) == 2


def test_a_private_directory_stays_where_it_is_or_the_sandbox_ends(k):
    k.write("web/deps/own")
    k.profile("p", "extends: workspace-write\nprivate_directories: [web/deps, deps]\n")
    ok(k("up", "dev", "-p", "p"))
    refused(k("exec", "dev", "--", "mv", "web", "other"), 1, "busy")
    ok(k("exec", "dev", "--", "touch", "web/new", "deps/a"))
    (k.workspace / "deps").rmdir()
    refused(k("exec", "dev", "--", "mkdir", "deps"), 125, "deps was removed on the host")
    assert k.exists("web/deps/own") and not k.exists("deps")
