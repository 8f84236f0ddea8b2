"""A sandbox cannot use up the queue, the daemon's memory or the state folder's disk."""

import json
import subprocess
import threading
import time

from harness import ok, refused, usage
from terminal import Terminal


def test_a_full_queue_makes_room_and_a_person_is_still_asked(anyone):
    anyone.policy("rules: [{command: touch, decision: ask}]")
    anyone.write("many", "for n in $(seq 110); do touch $n; done")
    anyone("run", "--", "sh", "many")
    assert {request["args"][0] for request in anyone.pending()} == {str(n) for n in range(11, 111)}
    terminal = Terminal(anyone, "run", "--", "touch", "mine")
    terminal.answer("y")
    assert terminal.status() == 0 and anyone.exists("mine")


def test_a_flood_does_not_push_out_a_question_that_is_being_asked(k):
    k.policy("rules: [{command: touch, decision: ask}]")
    terminal = Terminal(k, "run", "--", "touch", "mine")
    terminal.expect("approval needed")
    k.write("many", "for n in $(seq 110); do touch $n; done")
    k("run", "--", "sh", "many")
    terminal.answer("y")
    assert terminal.status() == 0 and k.exists("mine")


def test_bodies_on_a_route_wait_for_room(anyone, servers):
    one_at_a_time = threading.Lock()

    def slowly(request):
        size, request.body = len(request.body), b""
        with one_at_a_time:
            time.sleep(0.05)
        return 200, {}, [b"%d\n" % size]

    route = {"upstream": f"http://127.0.0.1:{servers.http(slowly)}", "secret": "KEY", "base_url_env": "URL"}
    anyone.profile("agent", json.dumps({"extends": "ci", "routes": {"model": route}}))
    script = "truncate -s 30000000 body; for n in $(seq 30); do curl -s -X POST -T body $URL/x & done; wait"
    assert ok(anyone.ww(script, "-p", "agent", env={"KEY": "sk-made-up"})) == "30000000\n" * 30
    assert usage(anyone.daemon_pid())["peak"] < 300_000


def test_a_cache_that_outgrows_its_limit_ends_the_run_and_is_emptied(anyone):
    anyone.profile("small", "extends: workspace-write\nlimits: {cache: 8M}\n")
    ok(anyone.ww("head -c 4M /dev/zero > ~/.cache/kept", "-p", "small"))
    ok(anyone.ww("test -s ~/.cache/kept", "-p", "small"))
    grow = "mkdir ~/.cache/closed; head -c 20M /dev/zero > ~/.cache/closed/big; chmod 0 ~/.cache/closed"
    refused(anyone.ww(f"{grow}; sleep 60", "-p", "small"), 125, "limits.cache (8M)")
    assert "was emptied" in anyone.ww(grow, "-p", "small").stderr
    ok(anyone.ww("test ! -e ~/.cache/kept; test ! -e ~/.cache/closed", "-p", "small"))


def test_a_cache_cannot_keep_the_logs_disk_full(anyone):
    disk = anyone.folder(anyone.state)
    options = f"size=64m,mode=700,uid={anyone.account.pw_uid}"
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", disk], check=True)
    try:
        refused(anyone.ww("cat /dev/zero > ~/.cache/big || sleep 60"), 125, "filling the disk")
        ok(anyone.ww("test ! -e ~/.cache/big"))
        ok(anyone("audit", "verify"))
    finally:
        anyone("daemon", "stop")
        subprocess.run(["umount", "-l", disk], check=True)
