"""The log as OTLP and OCSF, and exports that follow it or resume from a cursor."""

import contextlib
import csv
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess

import pytest

from harness import eventually, finish, ok, refused, usage
from releases import RELEASES

# What OCSF 1.5.0 demands of an event of each class, beyond what it demands of all.
REQUIRED = {
    0: [],
    1001: ["actor", "device", "file"],
    1007: ["actor", "device", "process"],
    1008: ["log_name"],
    2004: ["finding_info"],
    3004: ["entity"],
    4001: ["dst_endpoint"],
    4002: ["dst_endpoint", "http_request"],
    6002: ["app"],
    6003: ["actor", "api", "src_endpoint"],
}


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def export(k, *flags):
    return parsed(ok(k("audit", "export", *flags)))


def numbers(records):
    return [record["seq"] for record in records]


def plain(value):
    """An OTLP `AnyValue` as ordinary JSON."""
    [(kind, held)] = value.items()
    if kind == "arrayValue":
        return [plain(item) for item in held["values"]]
    if kind == "kvlistValue":
        return attributes(held["values"])
    assert isinstance(held, {"stringValue": str, "intValue": str, "boolValue": bool, "doubleValue": float}[kind])
    return int(held) if kind == "intValue" else held


def attributes(pairs):
    assert len({pair["key"] for pair in pairs}) == len(pairs)
    return {pair["key"]: plain(pair["value"]) for pair in pairs}


def otlp_attributes(line):
    """Those of the resource and of its one record."""
    [logs] = line["resourceLogs"]
    [scope] = logs["scopeLogs"]
    [record] = scope["logRecords"]
    return attributes(logs["resource"]["attributes"] + record["attributes"])


def leaves(value):
    if isinstance(value, (dict, list)):
        return {leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in leaves(item)}
    return set() if value in (None, "") else {value}


def add_records(k, count):
    """Many more than real runs could make in a test. An export does not look at whether their hashes are right."""
    ok(k.ro("true"))
    ok(k("daemon", "stop"))
    with contextlib.closing(sqlite3.connect(k.state / "keepup.db")) as database, database:
        database.execute(
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) INSERT INTO log (time, run, "
            "event, body, hash) SELECT 1000, 'run' || i, 'exit', '{\"status\":0}', lower(hex(randomblob(32))) FROM n",
            [count],
        )
        return database.execute("SELECT max(seq) FROM log").fetchone()[0]


def place(k):
    """The number in the cursor file."""
    return int(k.read("cursor").split(":")[0]) if k.exists("cursor") else None


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_all_that_a_release_logged_comes_out_in_both_formats(k, release):
    k.own(shutil.copy(release / "state/keepup.db", k.folder(k.state)))
    records = k.records()
    assert records
    for record, line, event in zip(records, export(k, "--format=otlp"), export(k, "--format=ocsf"), strict=True):
        found = otlp_attributes(line)
        assert (found["keepup.seq"], found["log.record.uid"]) == (record["seq"], record["hash"])
        assert (event["metadata"]["sequence"], event["metadata"]["uid"]) == (record["seq"], record["hash"])
        assert event["type_uid"] == event["class_uid"] * 100 + event["activity_id"]
        assert event.keys() >= {"time", "category_uid", "severity_id", *REQUIRED[event["class_uid"]]}
        assert (event["class_uid"] == 0) == (record["event"] == "repeats")
        assert event.get("action_id") == {"allow": 1, "deny": 2}.get(record.get("decision"))
        # No value is lost. These two only change their form.
        assert leaves({**record, "time": None}) <= leaves(found)
        assert leaves({**record, "decision": None}) <= leaves(event)


def test_hostile_text_stays_on_one_line_with_its_container(k):
    script = b"touch \"$(printf 'a\\nb\\377\\033[2J\\342\\200\\250')\" # \xff" + b"x" * 100_000
    assert k.ro(os.fsdecode(script), errors="replace").returncode == 1
    [container] = k.used_ids()
    name = f"{k.workspace}/a\nb\ufffd\x1b[2J\u2028"
    [event] = export(k, "--format", "ocsf", "--decision", "deny")
    assert (event["file"]["path"], event["actor"]["process"]["container"]["uid"]) == (name, container)
    [found] = map(otlp_attributes, export(k, "--format", "otlp", "--kind", "file_write"))
    assert (found["file.path"], found["container.id"]) == (name, container)
    for format in ("otlp", "ocsf"):
        text = ok(k("audit", "export", "--format", format))
        assert len(parsed(text)) == len(k.records()) and "\x1b" not in text


def test_a_cursor_resumes_with_no_gap_and_no_repeat(k):
    assert export(k, "--cursor-file", "cursor") == [] and place(k) == 0
    ok(k.ro("true"))
    first = export(k, "--cursor-file", "cursor")
    assert export(k, "--cursor-file", "cursor") == []
    ok(k.ro("true"))
    # These choose only where a new cursor starts.
    second = export(k, "--cursor-file", "cursor", "--last", "1", "--since", "2999-01-01")
    assert first + second == k.records()
    assert export(k, "--cursor-file", "new", "--last", "1") == second[-1:]
    cursor = f"{first[-1]['seq']}:{first[-1]['hash']}"
    assert export(k, "--after-cursor", cursor) == second
    for saved in (f"\ufeff{cursor}\r\n\r\n".encode(), f" {cursor.upper()}".encode(), cursor.encode("utf-16")):
        k.write("cursor", saved)
        assert export(k, "--cursor-file", "cursor") == second


def test_records_are_on_disk_before_a_cursor_passes_them(k):
    ok(k.ro("true"))
    calls = k.host("strace -y -e fdatasync,write keepup audit export --cursor-file cursor 2>&1 > ../out")
    assert calls.index("keepup.db-wal>") < calls.index("/out>")


def test_a_follower_ends_at_a_time_that_has_passed(k):
    ok(k.ro("true"))
    assert export(k, "--follow", "--until", "0s") == k.records()


def test_a_csv_file_that_grows_has_one_header(k):
    for _ in range(2):
        ok(k.ro("true"))
        k.host("keepup audit export --format csv --cursor-file ../cursor >> ../log.csv")
    assert [int(row["seq"]) for row in csv.DictReader(k.read("../log.csv").splitlines())] == numbers(k.records())


def test_a_cursor_that_does_not_fit_is_refused_and_kept(k):
    ok(k.ro("true"))
    for content, phrase in (
        ("2:abc\n", "'2:abc' is not a cursor"),
        ("\0" * 66, "is not UTF-8 text"),
        ("x" * 5000, "larger than 4096"),
        (f"2:{'a' * 64}", "whose record 2 is another one"),
        (f"99:{'a' * 64}", "which has no record 99"),
    ):
        k.write("cursor", content)
        result = k("audit", "export", "--cursor-file", "cursor")
        refused(result, 125, f"{k.workspace}/cursor", phrase, "hint:")
        assert result.stdout == "" and k.read("cursor") == content
    k.write("other", "x" * 5000)
    refused(k("audit", "export", "--cursor-file", "other", "--after-cursor", f"0:{'0' * 64}"), 125, "larger than 4096")
    assert k.read("other") == "x" * 5000
    refused(k("audit", "export", "--cursor-file", "new", "--run", "last"), 125, "another run each time")
    assert export(k, "--cursor-file", "new", "--run", k.records()[0]["run"]) == k.records()
    refused(k("audit", "export", "--after-cursor", "2"), 125, "--after-cursor: '2' is not a cursor")
    refused(k("audit", "export", "--cursor-file", ""), 125, "the name is empty")
    refused(k("audit", "export", "--cursor-file", "."), 125, "not a regular file")
    refused(k("audit", "export", "--cursor-file", "absent/cursor"), 125, "a folder that you can write")
    refused(k.complete(["sh", "-c", "keepup audit export --cursor-file both > both"]), 125, "and the output")
    k.write("cursor", "")
    assert export(k, "--cursor-file", "cursor") == k.records()


def test_a_closed_output_does_not_move_the_cursor(k):
    ok(k.ro("true"))
    refused(k.complete(["sh", "-c", "keepup audit export --cursor-file cursor >&-"]), 125, "stdout is closed")
    assert place(k) is None
    k.host("keepup audit export --cursor-file cursor > /dev/null")
    assert place(k) == len(k.records())


def test_a_prune_leaves_no_silent_gap(k):
    ok(k.ro("true"))
    behind = export(k, "--cursor-file", "cursor")[-1]["seq"]
    ok(k.ro("true"))
    current = export(k, "--cursor-file", "current")[-1]["seq"]
    ok(k("audit", "prune", "--before", "2999-01-01"))
    assert [record["event"] for record in export(k, "--cursor-file", "current")] == ["prune"]
    result = k("audit", "export", "--cursor-file", "cursor")
    refused(result, 125, f"records {behind + 1} to {current}", "have been pruned")
    remedy = re.search(r"--after-cursor \S+", result.stderr)[0].split()
    assert export(k, "--cursor-file", "cursor", *remedy) == k.records() and place(k) == current + 1


def test_a_follower_has_its_cursor_to_itself_and_stops_cleanly(k):
    follow = ("audit", "export", "--format", "ocsf", "--follow", "--cursor-file", "cursor")
    follower = k.start(*follow)
    eventually(lambda: place(k) == 0)
    k.host("ln -s cursor alias")
    refused(k("audit", "export", "--cursor-file", "alias"), 125, "in use by another export")
    ok(k.ro("true"))
    events = [json.loads(follower.stdout.readline()) for _ in k.records()]
    assert {events[0]["process"]["container"]["uid"]} == k.used_ids()
    eventually(lambda: place(k) == len(events))
    ok(k("audit", "prune", "--before", "2999-01-01"))
    assert json.loads(follower.stdout.readline())["class_name"] == "Event Log Activity"
    follower.terminate()
    assert finish(follower).returncode == -signal.SIGTERM
    assert export(k, "--cursor-file", "alias") == [] and (k.workspace / "alias").is_symlink()

    follower = k.start(*follow)
    ok(k.ro("true"))
    assert json.loads(follower.stdout.readline())["metadata"]["sequence"] == len(events) + 2
    ok(k("daemon", "stop"))
    k.host(f"rm {k.state}/keepup.db*")
    refused(finish(follower), 125, "was deleted or replaced")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_export_that_is_ended_midway_loses_nothing(k, number):
    total = add_records(k, 30_000)
    with open(k.write("out", ""), "a") as out:
        process = k.start("audit", "export", "--cursor-file", "cursor", "--follow", stdout=out)
        eventually(lambda: place(k))
        process.send_signal(number)
        assert finish(process).returncode == -number
        if number == signal.SIGKILL:
            print('{"seq":', end="", file=out, flush=True)  # as if the kill had cut a line
        ok(k("audit", "export", "--cursor-file", "cursor", stdout=out))
    lines = k.read("out").splitlines()
    whole = [json.loads(line)["seq"] for line in lines if line.endswith("}")]
    assert (whole if number == signal.SIGTERM else sorted(set(whole))) == list(range(1, total + 1))


def test_what_was_not_delivered_is_not_counted(k):
    ok(k.ro("true"))
    command = ("audit", "export", "--cursor-file", "cursor")
    with open("/dev/full", "w") as full:
        refused(k(*command, stdout=full), 125, "No space left")
    # All of it fits in the pipe, and is never read.
    unread = k.start(*command)
    os.read(unread.stdout.fileno(), 1)
    unread.stdout.close()
    assert unread.wait(20) == 125 and "Broken pipe" in unread.stderr.read()
    stalled = k.start(*command)
    os.read(stalled.stdout.fileno(), 1)
    stalled.terminate()
    assert stalled.wait(20) == -signal.SIGTERM
    assert place(k) == 0 and export(k, "--cursor-file", "cursor") == k.records()


def test_a_full_disk_keeps_the_old_cursor(k):
    ok(k.ro("true"))
    disk = k.folder(k.base / "disk")
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", "tmpfs", disk], check=True)
    try:
        k.write(disk / "cursor", f"0:{'0' * 64}")
        refused(k("audit", "export", "--cursor-file", disk / "cursor"), 125, "No space left")
        assert sorted(os.listdir(disk)) == ["cursor", "cursor.lock"]
        subprocess.run(["mount", "-o", "remount,size=1m", disk], check=True)
        assert export(k, "--cursor-file", disk / "cursor") == k.records()
    finally:
        subprocess.run(["umount", disk], check=True)


def test_memory_does_not_grow_with_the_log(k):
    total = add_records(k, 50_000)
    follower = k.start("audit", "export", "--format=otlp", "-f", "--cursor-file=cursor", stdout=subprocess.DEVNULL)
    eventually(lambda: place(k) == total, 60)
    assert usage(follower.pid)["peak"] < 24_000
