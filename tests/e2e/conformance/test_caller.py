"""The caller's terminal, job control and limits."""

import os
import signal

import pytest

from harness import eventually, finish, ok, processes_with
from terminal import Terminal

FULL_SCREEN = r"printf '\033[?1049h\033[?25l\033[?1000hready'; "


def is_stopped(pid):
    with open(f"/proc/{pid}/stat") as status:
        return status.read().rsplit(")", 1)[1].split()[0] == "T"


@pytest.mark.parametrize("line", ["keepup run -- {}", "keepup run -- {} | cat", "keepup exec dev -- {}"])
def test_ctrl_z_and_fg(anyone, line):
    anyone.write("job", "echo ready-$((1 + 1)); read word; echo got-$word; exit 3\n")
    ok(anyone("up", "dev"))
    terminal = Terminal(anyone, shell="set -o pipefail; export SHELLOPTS; PS1='host> ' exec bash --norc -i")
    terminal.type(line.format("sh job") + "\r")
    terminal.expect("ready-2")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    terminal.expect("host> ")
    eventually(lambda: all(map(is_stopped, processes_with("^sh job$"))))
    terminal.type("fg\r")
    terminal.until(lambda: not any(map(is_stopped, processes_with("^sh job$"))))
    terminal.type("word\r")
    terminal.expect("got-word")
    terminal.expect("host> ")
    terminal.type("exit\r")
    assert terminal.status() == 3


def test_a_command_that_stops_itself_without_a_terminal_still_times_out(k):
    assert k.ro("kill -STOP $$", "--timeout", "300ms").returncode == 124


@pytest.mark.parametrize("end", ["timeout", "killed", "daemon killed"])
def test_the_screen_is_put_back(anyone, end):
    script = FULL_SCREEN + ("kill -KILL $$" if end == "killed" else "sleep 60")
    terminal = Terminal(anyone, "run", "--timeout", "2s" if end == "timeout" else "1m", "--", "sh", "-c", script)
    terminal.expect("ready")
    if end == "daemon killed":
        os.kill(anyone.daemon_pid(), signal.SIGKILL)
    assert terminal.status() == {"timeout": 124, "killed": 137, "daemon killed": 125}[end]
    assert all(mode in terminal.raw[terminal.seen :] for mode in (b"\033[?1049l", b"\033[?25h", b"\033[?1000l"))


def test_what_a_command_means_to_leave_on_the_screen_stays(k):
    terminal = Terminal(k, "run", "--", "sh", "-c", FULL_SCREEN)
    assert terminal.status() == 0 and terminal.raw.endswith(b"ready")


@pytest.mark.parametrize("how", ["run", "exec dev"])
def test_a_command_gets_its_own_callers_limits_and_umask(anyone, how):
    anyone.host("umask 077; ulimit -Sn 300; ulimit -Sf 9000; ulimit -Ss 4000; keepup up dev; keepup run -- true")
    show = "bash -c 'umask; ulimit -Sn; ulimit -Sf; ulimit -Ss; ulimit -Ht'"
    for own in ("true", "umask 002; ulimit -Sn 700; ulimit -t 500"):
        assert anyone.host(f"{own}; keepup {how} -- {show}") == anyone.host(f"{own}; {show}")


def test_a_hard_limit_of_whoever_started_the_daemon_is_not_handed_on(anyone):
    assert anyone.host("ulimit -t 500; keepup run -- sh -c 'ulimit -t'") == "500\n"
    assert ok(anyone.ww("ulimit -t")) == "unlimited\n"
    ok(anyone("daemon", "stop"))
    eventually(lambda: not processes_with(f"keepupd {anyone.state} "))


def test_a_file_that_the_daemon_makes_has_the_commands_umask(k):
    k.policy("rules: [{path: '**', decision: allow}]\n")
    k.host("umask 077; keepup run -- true")
    assert ok(finish(k.start("run", "-p", "locked-down", "--", "touch", "made", umask=0o002))) == ""
    assert (k.workspace / "made").stat().st_mode & 0o777 == 0o664
