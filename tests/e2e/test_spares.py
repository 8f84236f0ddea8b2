"""Spares."""

import pytest

from harness import docker, eventually, finish, ok


def warm(k, *flags, script="true"):
    """Runs once and gives the id of the spare that follows."""
    ok(k.ww(script, *flags))
    used = k.used_ids()
    return eventually(lambda: set(k.containers()) - used).pop()


def used_spare(k):
    return k.records("start")[-1]["spare"]


def test_a_spare_is_used_once_and_carries_nothing(anyone):
    spare = warm(anyone, "-e", "FIRST=1", script="touch /tmp/a ~/b /dev/shm/c; sleep 4714 &")
    assert ok(anyone.ww("ls /dev/shm ~ | grep -c '^[bc]$' || test -e /tmp/a || pgrep sleep || echo $FIRST")) == "0\n\n"
    assert used_spare(anyone) and anyone.records("start")[-1]["sandbox"]["container_id"] == spare
    eventually(lambda: spare not in anyone.containers())


def test_a_spare_does_not_carry_a_grant(k):
    k.ww("touch a", "-p", "read-only")
    k.resolve("--allow", "--scope", "run")
    assert [k.ww("touch a", "-p", "read-only").returncode for _ in range(2)] == [0, 1] and used_spare(k)


@pytest.mark.parametrize(
    "change, check",
    [
        ("echo 'hide: [file]' >> ~/.config/keepup/profiles/mine.yaml", "test ! -s file"),
        ("echo 'sandbox: read-only' >> ~/.config/keepup/profiles/mine.yaml", "! touch made"),
        ("echo secret > .env.new", "test ! -s .env.new"),
        ("rm .env; echo secret > .env", "test ! -s .env"),
        ("ln .env x; rm .env; mv x .env", "test ! -s .env"),
        ("echo x > .envrc", "! rm .envrc"),
        ("cd ..; rm -r work; mkdir work; touch work/fresh", "test -e fresh"),
        ("echo 'rules: [{command: id, decision: deny}]' > ~/.config/keepup/policy.yaml", "! echo id | sh"),
    ],
)
def test_a_spare_never_serves_an_outdated_fence(k, change, check):
    k.write("file")
    k.write(".env")
    k.profile("mine", "extends: workspace-write\n")
    warm(k, "-p", "mine")
    k.host(change)
    ok(k.ww(check, "-p", "mine"))


def test_a_retagged_image_is_noticed(k, busybox):
    docker("tag", busybox, "moving")
    warm(k, "--image", "moving")
    docker("build", "-t", "moving", "-", input=f"FROM {busybox}\nENV EDITION=2\n".encode())
    assert ok(k.ww("echo $EDITION", "--image", "moving")) == "2\n" and not used_spare(k)


@pytest.mark.parametrize("mishap", ["kill", "pause"])
def test_a_dead_spare_is_replaced_unseen(k, mishap):
    spare = warm(k)
    eventually(lambda: docker("ps", "-q", "--filter", f"id={spare}"))
    docker(mishap, spare)
    result = k.ww("echo ran")
    assert (ok(result), result.stderr) == ("ran\n", "")


def spares(k):
    return k.json("sandbox", "status")["spares"]


@pytest.mark.parametrize("backend", ["docker", "process"])
def test_a_burst_that_was_seen_once_finds_a_spare_for_each_run(k, backend):
    script = "test ! -e /tmp/used; touch /tmp/used"
    burst = f"for n in $(seq 6); do keepup run --backend {backend} -- sh -ec '{script}' & all+=($!); done"
    burst += '; for one in "${all[@]}"; do wait $one; done'
    k.host(burst)
    eventually(lambda: spares(k) >= 6)
    k.host(burst)
    starts = k.records("start")
    assert all(start["spare"] for start in starts[6:])
    assert len({start["sandbox"]["container_id"] for start in starts}) == 12


def test_a_burst_gets_no_more_spares_than_the_setting_and_single_runs_get_one(k):
    k.configure("spares: 3\n")
    for _ in range(3):
        ok(k.ww("sleep 0.3"))
        k.await_spare()
    assert spares(k) == 1
    k.host("for n in $(seq 6); do keepup run -- true & done; wait")
    eventually(lambda: spares(k) == len(k.containers()) == 3)


def test_spares_are_bounded_off_in_ci_and_gone_on_stop(k):
    for _ in range(2):
        ok(k.ww("true", env={"CI": "true"}))
    assert not used_spare(k) and k.json("sandbox", "status")["spares"] == 0
    k.configure("spares: 4\n")
    for size in range(100, 106):
        ok(k.ww("true", "-p", k.profile(f"p{size}", f"limits: {{memory: {size}M}}\n")))
    eventually(lambda: k.json("sandbox", "status")["spares"] == len(k.containers()) == 4)
    ok(k("daemon", "stop"))
    assert not k.containers()


@pytest.mark.parametrize("work", ["true", "for n in $(seq $(nproc)); do yes > /dev/null & done"])
def test_the_next_spare_is_made_during_a_long_command(k, work):
    process = k.start_ready(f"{work}; echo ready; cat")
    eventually(lambda: len(k.containers()) == 2, seconds=30)
    ok(finish(process))


def test_the_process_that_waits_for_the_next_exec_follows_the_policy_and_is_out_of_a_commands_reach(k):
    def shell(script):
        return k("exec", "dev", "--", "sh", "-ec", script)

    ok(k("up", "dev"))
    for denies in (False, True, True, False):
        k.policy("rules: [{command: id, decision: deny}]" if denies else "")
        assert (shell("echo id | sh").returncode != 0) == denies
    ok(shell("(sleep 0.3; kill -STOP -1; touch stopped) > /dev/null 2>&1 &"))
    eventually(lambda: k.exists("stopped"))
    assert ok(shell("echo ran")) == "ran\n"
