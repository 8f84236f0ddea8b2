"""How a person hears of a request, and clears many."""

import json
import sqlite3

from harness import eventually, finish, ok, refused
from terminal import Terminal


def test_a_request_rings_the_terminal(k):
    for script, rings in (("true", False), ("curl -s a.test", True)):
        terminal = Terminal(k, "run", "--no-prompt", "--", "sh", "-c", script)
        assert terminal.status() == 0 and (b"\a" in terminal.raw) == rings


def test_notify_gets_each_new_request(k):
    k.write(k.config / "config.yaml", "notify: cat >> ~/told\n")
    ok(k.ww("curl -s a.test; curl -s a.test; curl -s b.test"))
    told = k.home / "told"
    eventually(lambda: told.exists() and told.read_text().count("\n") == 2)
    requests = [json.loads(line) for line in told.read_text().splitlines()]
    assert {(one["target"], one["project"]) for one in requests} == {
        (f"{name}.test:80", str(k.workspace)) for name in "ab"
    }


def test_a_project_cannot_choose_what_notify_runs(k):
    k.write("tell", "#!/bin/sh\ntouch ~/ran\n").chmod(0o755)
    k.write(k.config / "config.yaml", f"notify: {k.workspace}/tell\n")
    result = k.ww("curl -s a.test")
    assert "is not run" in result.stderr and not k.exists(k.home / "ran") and k.pending()
    k.write(".keepup/config.yaml", "notify: touch ran\n")
    refused(k.ww("true"), 125, "notify")


def test_the_desktop_is_told_in_plain_text(k):
    k.write(k.home / "bin/notify-send", '#!/bin/sh\nprintf "%s\\n" "$@" > ~/next; mv ~/next ~/shown\n').chmod(0o755)
    k.policy("rules: [{command: echo, decision: ask}]")
    refused(k("run", "--", "echo", "<b>&", env={"PATH": f"{k.home}/bin:/usr/bin", "WAYLAND_DISPLAY": "none"}), 75)
    eventually((k.home / "shown").exists)
    assert "&lt;b&gt;&amp;" in k.read(k.home / "shown") and "keepup approvals resolve" in k.read(k.home / "shown")


def test_watch_puts_what_is_held_first_and_folds_the_rest(k):
    ok(k.ww("curl -s old.test"))
    with sqlite3.connect(k.state / "keepup.db") as database:
        database.execute("UPDATE approvals SET asked = asked - 7200000")
    database.close()
    k.folder("out")
    k.ww("touch out/a out/b out/c", "-p", "read-only")
    held = k.start("run", "--wait", "1m", "--", "curl", "-s", "held.test", cwd=k.folder(k.base / "second"))
    eventually(lambda: any(request["held"] for request in k.pending()))
    terminal = Terminal(k, "approvals", "watch")
    terminal.shows("+2 alike")
    rows = [row for row in terminal.screen.display if " [" in row]
    assert "HELD [second] network held.test" in rows[0] and "[work]" in rows[1] and len(rows) == 2
    terminal.shows("1 stale")
    terminal.type("nu")
    assert "keepup denied" in finish(held).stdout
    terminal.shows("[work] network old.test")
    terminal.type("q")
    assert terminal.status() == 0


def test_resolve_all_clears_this_projects_queue(k):
    k.ww("curl -s a.test b.test; touch made", "-p", "read-only")
    ok(k.ww("curl -s c.test", cwd=k.folder(k.base / "second")))
    refused(k("approvals", "resolve", "--allow"), 125, "--all")
    assert len(k.json("approvals", "resolve", "--all", "--deny", "--kind", "network")) == 2
    ok(k("approvals", "resolve", "--all", "--allow"))
    assert [request["target"] for request in k.pending()] == ["c.test:80"]
    ok(k.ww("touch made", "-p", "read-only"))


def test_audit_show_for_one_project_and_as_it_happens(k):
    second = k.folder(k.base / "second")
    ok(k.ww("curl -s here.test"))
    following = k.start("audit", "show", "--follow", "--project", "--decision", "deny", "--json")
    assert json.loads(following.stdout.readline())["target"] == "here.test:80"
    ok(k.ww("curl -s there.test", cwd=second))
    ok(k.ww("curl -s later.test"))
    assert json.loads(following.stdout.readline())["target"] == "later.test:80"
    shown = ok(k("audit", "show", "--project", second))
    assert "there.test" in shown and "here.test" not in shown.replace("there.test", "")
    assert "there.test" not in ok(k("audit", "show", "--project"))
