"""The prompt and the full-screen view, on a real pty."""

import re
import time

from harness import eventually, finish, ok, refused
from terminal import Terminal

ASK_TOUCH = "rules: [{id: no-touching, command: touch, decision: ask, reason: it changes files}]\n"

# Redraws at each change of size. A shell's trap would not do: bash drops a signal that comes while the trap runs.
EDITOR = """
import os, signal, subprocess
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
subprocess.run(["touch", "made"], check=True)
size = None
while size != (80, 24):
    signal.sigwait([signal.SIGWINCH])
    size = os.get_terminal_size()
    print("redrawn", size.lines, size.columns)
"""


def script(k, text):
    """Starts a script file, whose commands the launch cannot see."""
    k.policy(ASK_TOUCH)
    k.write("script", text)
    return Terminal(k, "run", "--", "bash", "script")


def test_always_asks_once_and_again_in_another_project(k):
    k.policy(ASK_TOUCH)
    terminal = Terminal(k, "run", "--", "touch", "made")
    for detail in ("touch", "made", "it changes files", "no-touching", "docker", "workspace-write", "gated"):
        terminal.expect(detail)
    terminal.answer("a")
    assert terminal.status() == 0
    assert Terminal(k, "run", "--", "touch", "made").status() == 0
    assert [record["decided_by"] for record in k.records("decision")][:1] == ["prompt:tester"]
    elsewhere = Terminal(k, "run", "-C", k.folder(k.base / "second"), "--", "touch", "made")
    elsewhere.answer("maybe")
    elsewhere.answer("n")
    assert elsewhere.status() == 77


def test_stdin_is_never_the_answer(k):
    k.policy("rules: [{command: cat, decision: ask}]\n")
    terminal = Terminal(k, shell="echo y-from-stdin | keepup run -- cat")
    terminal.expect("[n] deny: ")
    assert k.pending()
    terminal.type("y\r")
    terminal.expect("y-from-stdin")
    assert terminal.status() == 0


def test_type_ahead_and_the_program_cannot_answer(k):
    terminal = script(k, "echo y > /dev/tty; touch made")
    terminal.type("y\ry\r")
    terminal.expect("[n] deny: ")
    time.sleep(0.3)
    assert k.pending() and not k.exists("made")
    terminal.type("n\r")
    assert terminal.status() == 126


def test_output_pauses_and_a_target_is_escaped(k):
    terminal = script(k, "printf '\\e[8m'; while :; do echo noise; sleep 0.01; done & touch $'\\e[2Jname'; sleep 0.1")
    terminal.expect("[n] deny: ")
    time.sleep(0.3)
    terminal.pump()
    prompt = terminal.raw[terminal.raw.index(b"approval needed") :]
    assert b"noise" not in prompt and b"\x1b" not in prompt and rb"\x1b[2Jname" in prompt
    terminal.type("y\r")
    terminal.expect("noise")
    assert terminal.status() == 0


def test_a_full_screen_program_is_told_to_redraw(k):
    k.write("editor.py", EDITOR)
    terminal = script(k, "exec python3 editor.py")
    terminal.answer("y")
    terminal.expect("redrawn 24 80")
    assert terminal.status() == 0


def test_a_refusal_is_remembered_for_the_run(k):
    terminal = script(k, "touch made; touch made; echo on")
    terminal.answer("n")
    assert terminal.status() == 0
    assert terminal.raw.count(b"approval needed") == 1 and not k.exists("made")


def test_an_answer_from_elsewhere_closes_the_prompt(k):
    terminal = script(k, "touch made")
    terminal.expect("[n] deny: ")
    k.resolve("--allow")
    terminal.expect("allowed (resolve:tester)")
    assert terminal.status() == 0


def test_ctrl_c_at_the_prompt(k):
    for terminal in (script(k, "touch made; sleep 60"), Terminal(k, "run", "--", "touch", "other")):
        terminal.expect("[n] deny: ")
        terminal.type("\x03")
        assert terminal.status() == 130
    eventually(lambda: not k.pending())
    assert not k.exists("made") and not k.exists("other")


def test_the_prompt_offers_the_folder(k):
    k.write("src/file", "old\n")
    terminal = Terminal(k, "run", "-p", "read-only", "--", "sed", "-i", "s/old/new/", "src/file")
    terminal.expect(f"[f] the whole folder {k.workspace}/src")
    terminal.answer("f")
    assert terminal.status() == 0
    assert k.read("src/file") == "new\n" and k.json("approvals", "grants") == []


def test_the_full_screen_view_answers_with_one_key(k):
    k.policy(ASK_TOUCH)
    k.write("script", "touch first; touch $'\\e[31msecond'")
    view = Terminal(k, "approvals", "watch")
    view.shows("nothing is pending")
    run = k.start("run", "--wait", "30s", "--", "bash", "script")
    for text in (
        "docker workspace-write approval:on-request network:gated",
        "command: touch first",
        "it changes files",
    ):
        view.shows(text)
    view.type("y")
    view.shows("allow command touch first")
    view.resize(12, 40)
    view.shows(r"\x1b[31msecond")
    view.resize(40, 120)
    view.until(lambda: "q quit" in view.screen.display[39])
    time.sleep(0.4)
    view.type("n")
    assert finish(run).returncode == 126 and k.exists("first")
    view.shows("deny command")
    view.type("q")
    assert view.status() == 0
    assert re.search(rb"\x1b\[3[12]m", view.raw)


def test_the_view_without_colour_or_a_terminal(k):
    ok(k.ww("true"))
    view = Terminal(k, "approvals", "watch", env={"NO_COLOR": "1"})
    view.shows("allow command")
    view.type("q")
    assert view.status() == 0
    assert not re.search(rb"\x1b\[[0-9;]*[34][0-7]m", view.raw)
    refused(k("approvals", "watch"), 125, "terminal")
