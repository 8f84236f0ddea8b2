"""keepup behaves like the command that it runs."""

import os
import random
import re
import signal
import socket

import pytest

from harness import REMOTE, eventually, finish, ok, processes_with, refused
from terminal import Terminal

RO = "keepup run -p locked-down --"


def test_a_silent_open_stdin_does_not_delay_the_exit(anyone):
    reading, writing = os.pipe()
    result = anyone.ro("echo done", stdin=reading)
    os.close(reading)
    os.close(writing)
    assert (ok(result), result.stderr) == ("done\n", "")


def test_bytes_pass_unchanged_and_streams_stay_apart(anyone):
    data = random.Random(1).randbytes(200_000)
    result = anyone.ro("cat; echo note >&2", input=data, text=False)
    assert (result.stdout, result.stderr) == (data, b"note\n")
    anyone.write("data", data)
    anyone.host(f"{RO} cat < data > copy; cmp data copy")


def test_a_slow_reader_gets_everything(anyone):
    assert anyone.host(f"{RO} head -c 9000000 /dev/zero | (sleep 3; wc -c)") == "9000000\n"


def test_a_little_output_needs_no_reader_yet(k):
    process = k.start("run", "--", "sh", "-c", "for i in $(seq 40); do echo $i; sleep 0.005; done")
    assert process.wait(20) == 0 and len(process.stdout.readlines()) == 40


def test_a_closed_reader_ends_the_command_with_sigpipe(k):
    assert k.host(f"{RO} yes | head -1; echo ${{PIPESTATUS[0]}}") == "y\n141\n"


def test_merged_streams_keep_their_order(k):
    merged = k.host(f"{RO} sh -c 'for i in $(seq 200); do echo $i; echo $i > /dev/stderr; done' 2>&1")
    assert merged.split() == [str(number) for number in range(1, 201) for _ in "12"]


def test_stdin_is_not_read_ahead(k):
    k.write("lines", "a\nb\nc\n")
    script = f"{RO} true; {RO} sh -c 'read line; echo got $line'; cat"
    assert k.host(f"({script}) < lines") == k.host(f"cat lines | ({script})") == "got a\nb\nc\n"
    ours, theirs = socket.socketpair()
    ours.sendall(b"a\nb\nc\n")
    ours.shutdown(socket.SHUT_WR)
    assert k.host(script, stdin=theirs) == "got a\nb\nc\n"


def test_redirected_files_cannot_be_reopened(k):
    k.write("input", "kept\n")
    k.host(f"{RO} sh -c 'echo changed > /proc/self/fd/0; ls -l /proc/self/fd/' < input > listing")
    assert k.read("input") == "kept\n"
    assert k.read("listing").count("pipe:") == 3


def test_a_script_that_is_piped_to_a_shell_cannot_be_added_to(anyone):
    line = f"{RO} sh -c 'echo touch {anyone.workspace}/x > /proc/self/fd/0'"
    anyone.write("script", f"{line}\ntouch after\n")
    anyone.host("(cat script; sleep 1) | bash")
    assert anyone.exists("after") and not anyone.exists("x")


@pytest.mark.parametrize("how", ["run", "run -a never", "exec box"])
def test_the_command_holds_none_of_the_callers_pipes(anyone, how):
    ok(anyone("up", "box"))
    ends = "readlink /proc/$$/fd/0 /proc/$$/fd/1 /proc/$$/fd/2"
    anyone.write("outer", f"{ends}; exec keepup {how} -- sh -c '{ends}; cat /dev/stdin > /dev/stdout'")
    *pipes, passed = ok(anyone.complete(["sh", "-c", "echo passed | sh outer | cat"])).split()
    assert len(set(pipes)) == 6 and all(pipe.startswith("pipe:") for pipe in pipes) and passed == "passed"


def test_a_loop_over_a_pipe_keeps_its_input(anyone):
    assert anyone.host(f"seq 3 | while read n; do {RO} echo $n; done") == "1\n2\n3\n"
    script = f"head -c 3000000 /dev/zero | {{ {RO} sh -c 'head -c 2000001 | wc -c'; wc -c; }}"
    assert anyone.host(script) == anyone.host(script.replace(RO, "")) == "2000001\n999999\n"


def test_a_dialogue_over_pipes_goes_line_by_line(k):
    process = k.start_ready("echo ready; while read line; do echo got $line; done")
    for word in ("one", "two"):
        print(word, file=process.stdin, flush=True)
        assert process.stdout.readline() == f"got {word}\n"
    assert ok(finish(process)) == ""


@pytest.mark.parametrize(
    "line",
    [
        "{ (sleep 0.5; echo private) & exec keepup run -- SPY > /dev/stdout; }",
        "{ (sleep 0.5; echo private) & exec keepup run -- SPY; }",
        "{ (sleep 0.5; echo private) & exec keepup run -- SPY 2>&1; }",
        "{ echo private; sleep 0.2; exec keepup run -- SPY; }",
    ],
)
def test_what_others_write_to_the_same_pipe_cannot_be_read(k, line):
    spy = "sh -c 'exec 3< /dev/stdout; timeout 1 cat <&3 > taken; touch done'"
    reader = "{ until test -e done; do sleep 0.05; done; cat; }"
    assert k.host(f"{line.replace('SPY', spy)} | {reader}") == "private\n" and k.read("taken") == ""


def test_output_that_cannot_be_written_is_no_success(k):
    refused(k.complete(["sh", "-c", f"{RO} echo lost > /dev/full"]), 125, "No space left")
    k.host(f"{RO} echo fine <&- 2>&-")


def test_arguments_arrive_exactly(anyone):
    words = ["two words", "", "$HOME", "--profile", "--", "a\nb"]
    assert ok(anyone("run", "--", "printf", "[%s]", *words)) == "".join(f"[{word}]" for word in words)
    assert ok(anyone("run", "-p", "ci", "printf", "%s", "-p")) == "-p"
    assert anyone.host(f"{RO} printf %s $'\\xff' | od -An -tx1; keepup audit verify > /dev/null") == " ff\n"


@pytest.mark.parametrize("script, status", [("exit 23", 23), ("kill -KILL $$", 137), ("kill -TERM $$", 143)])
def test_the_status_is_the_commands(anyone, script, status):
    result = anyone.ro(script)
    assert (result.returncode, result.stderr) == (status, "")


def test_a_program_that_cannot_start(k):
    refused(k("run", "--", "no-such-program"), 127, "no-such-program", "toolbox" if REMOTE else "host")
    k.write("plain", "echo ran\n")
    refused(k("run", "--", "./plain"), 126, "./plain")
    os.chmod(k.workspace / "plain", 0o755)
    assert ok(k("run", "--", "./plain")) == "ran\n"


def test_a_signal_reaches_the_commands_trap(anyone):
    process = anyone.start_ready("trap 'echo trapped; exit 5' TERM; echo ready; while :; do sleep 0.05; done")
    process.send_signal(signal.SIGTERM)
    result = finish(process)
    assert (result.returncode, result.stdout) == (5, "trapped\n")


def test_a_signal_that_comes_before_keepup_has_heard_of_the_start_is_the_commands(k):
    k.policy("defaults: {command: ask}")
    k.write("job", "#!/bin/sh\ntrap 'exit 5' TERM; touch ready; while :; do sleep 0.05; done\n").chmod(0o755)
    process = k.start("run", "--wait", "1m", "--", "./job")
    eventually(k.pending)
    process.send_signal(signal.SIGSTOP)
    k.resolve("--allow")
    eventually(lambda: k.exists("ready"))
    process.send_signal(signal.SIGTERM)
    process.send_signal(signal.SIGCONT)
    assert finish(process).returncode == 5


def test_ctrl_c_on_a_terminal(anyone):
    terminal = Terminal(anyone, "run", "--", "sh", "-c", "echo ready; sleep 60")
    terminal.expect("ready")
    terminal.type("\x03")
    assert terminal.status() == 130


def test_an_interactive_shell_has_job_control_and_follows_a_resize(k):
    terminal = Terminal(k, "run")
    terminal.type("stty size\r")
    terminal.expect("24 80")
    terminal.resize(30, 100)
    terminal.type("while stty size | grep -q ^24; do sleep 0.02; done; stty size; sleep 60\r")
    terminal.expect("30 100")
    eventually(lambda: processes_with("^sleep 60"))
    terminal.type("\x1a")
    terminal.expect("Stopped")
    terminal.type("kill -9 %1; wait; exit 4\rexit 4\r")
    assert terminal.status() == 4


def test_each_stream_is_a_terminal_only_if_the_callers_is(k):
    probe = "sh -c 'for n in 0 1 2; do test -t $n && printf T || printf P; done; echo .'"
    terminal = Terminal(k, shell=f"{RO} {probe}; {RO} {probe} | cat; true | {RO} {probe}; {RO} {probe} 2> /dev/null")
    assert terminal.status() == 0
    assert re.sub(rb"^keepup: warning: these defaults.*\n", b"", terminal.raw) == b"TTT.\r\nPPT.\r\nPTT.\r\nTTP.\r\n"


def test_a_timeout_is_named(k):
    refused(k.ro("trap '' TERM; sleep 60", "--timeout", "300ms"), 124, "timed out after 300ms")
    ok(k.ro("true", "--timeout", "20s"))


def test_the_output_limit_is_named(k):
    k.profile("quiet", "extends: locked-down\nlimits: {output: 1K}\n")
    result = k("run", "-p", "quiet", "--", "yes")
    refused(result, 137, "output limit")
    assert len(result.stdout) == 1024
    assert len(ok(k("run", "-p", "quiet", "--", "head", "-c", "1024", "/dev/zero"))) == 1024


def test_nothing_outlives_the_command(k):
    assert ok(k.ro("setsid sleep 4711 & echo started")) == "started\n"
    assert not processes_with("^sleep 4711")


@pytest.mark.parametrize("end", ["exit 0", "sleep 60"])
def test_nothing_is_written_after_the_report(anyone, end):
    writer = "trap '' TERM; while :; do echo x >> count; done"
    anyone.ww(f'setsid sh -c "{writer}" & until [ -s count ]; do sleep 0.01; done; {end}', "--timeout", "2s")
    size = len(anyone.read("count"))
    assert not processes_with("^sh -c trap '' TERM; while") and len(anyone.read("count")) == size > 0
