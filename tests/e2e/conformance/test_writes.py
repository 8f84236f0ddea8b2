"""The write gate."""

import tempfile
from pathlib import Path

import pytest

from harness import eventually, finish, ok, refused

READ_ONLY = ("-p", "read-only")


@pytest.fixture
def granted(anyone):
    """A read-only workspace in which a rule allows out/."""
    anyone.folder("out")
    anyone.policy("rules: [{path: out, decision: allow}, {path: out/kept, decision: deny}]\n")
    return anyone


@pytest.mark.parametrize(
    "command, check",
    [
        ("echo new > file", "grep -x new file"),
        ("touch made", "test -f made"),
        ("rm file", "test ! -e file"),
        ("truncate -s 2 file", "test $(wc -c < file) = 2"),
        ("mkdir made", "test -d made"),
        ("chmod 700 file", "test -x file"),
        ("ln -s file made", "test -L made"),
        ("touch -c -d 2001-01-01 file", "stat -c %y file | grep ^2001"),
    ],
)
def test_a_write_is_held_and_then_goes_on(k, command, check):
    k.write("file")
    process = k.start("run", *READ_ONLY, "--wait", "30s", "--", "sh", "-c", command)
    eventually(k.pending)
    k.host(f"if {check}; then exit 1; fi")
    assert k.resolve("--allow")["kind"] == "fileWrite"
    ok(finish(process))
    k.host(check)


def test_real_tools_finish_in_an_allowed_folder(granted):
    granted.write("src/deep/main.c", "int main() { return 0; }\n")
    script = """echo a > out/f; sed -i s/a/b/ out/f; echo c > out/.f.swp; mv out/.f.swp out/g; cp -r src out/copy
                cp -a src out/same; gcc -o out/main src/deep/main.c; out/main; echo d > /tmp/t; mv /tmp/t out/t
                tar -c src | tar -x -C out; rm -r out/copy; mkdir -p out/x/y; cat out/f out/g out/t"""
    result = granted.ww(script, *READ_ONLY)
    assert (ok(result), result.stderr) == ("b\nc\nd\n", "")
    granted.host('diff -r src out/same; diff -r src out/src; test -z "$(find out ! -user $(id -un))"')


def test_a_folder_can_be_granted_from_elsewhere(k):
    k.write("src/file", "old\n")
    refused(k.ww("sed -i s/old/new/ src/file", *READ_ONLY), 4, "needs approval")
    k.resolve("--allow", "--folder")
    refused(k.ww("sed -i s/old/new/ src/file; touch other", *READ_ONLY), 1, "other")
    assert k.read("src/file") == "new\n"


def test_a_folder_grant_stops_at_protected_paths(k):
    k.repository()
    k.ww("touch file", *READ_ONLY)
    k.resolve("--allow", "--folder", "--scope", "project")
    ok(k.ww("touch file; mkdir d; ! touch .git/hooks/x && ! touch .envrc && ! mv d .vscode && ! mv .git d", *READ_ONLY))


def test_reading_asks_nothing(k):
    k.write("module.py", "")
    k.write("sub/file")
    k.repository()
    k.host("touch -d 2001-01-01 tracked; echo more >> sub/file")
    script = """git status; git diff; git log; python3 -c 'import module, json'; mkdir -p sub $PWD/sub; rm -f absent
                echo > /dev/null; mkdir sub || touch absent/x || touch /usr/x || touch /etc/x || touch /x || true"""
    assert "keepup" not in k.ww(script, *READ_ONLY).stderr
    assert not k.records("decision", kind="fileWrite")


def test_a_grant_reaches_exactly_its_path(granted):
    for name in ("other", "out/kept", "out/secret", "linked"):
        granted.write(name)
    granted.host("ln linked out/hard; ln -s ../other out/soft; ln -s .. out/up")
    granted.profile("hiding", "extends: read-only\nhide: [out/secret]\n")
    attempts = [
        "echo x > out/../other",
        "echo x > out/soft",
        "echo x > out/up/other",
        "echo x > out/hard",
        "chmod 777 out/hard",
        "ln other out/new",
        "mv other out/new",
        "echo x > out/secret",
        "rm out/secret",
        "mv out/secret out/new",
        "echo x > out/kept",
        "touch out/f && mv out/f out/kept",
        "chmod u+s out/f",
    ]
    script = "".join(f"({attempt}) 2> /dev/null && echo '{attempt}'\n" for attempt in attempts) + "echo x > out/fine"
    assert ok(granted.ww(script, "-p", "hiding")) == ""
    assert {granted.read(name) for name in ("other", "out/kept", "out/secret", "linked")} == {"content\n"}


@pytest.mark.parametrize("swap", ["ln -s ../elsewhere asked", "mv ../elsewhere asked"])
def test_a_folder_swapped_while_the_question_is_open(k, swap):
    k.folder("asked")
    k.folder(k.base / "elsewhere")
    process = k.start("run", *READ_ONLY, "--wait", "30s", "--", "sh", "-c", "echo x > asked/file")
    eventually(k.pending)
    k.host(f"mv asked old; {swap}")
    k.resolve("--allow")
    assert finish(process).returncode != 0
    assert k.host("find .. -name file") == ""


def test_a_write_that_is_not_mounted_fails_and_can_be_mounted_next_time(anyone):
    for folder in (anyone.folder(anyone.base / "beside"), anyone.folder(anyone.home / "data")):
        refused(anyone.ww(f"echo x > {folder}/file", "--wait", "30s"), 2, "is not mounted")
        assert anyone.resolve("--allow")["target"] == f"{folder}/file"
        ok(anyone.ww(f"echo x > {folder}/file"))
        assert (folder / "file").read_text() == "x\n"
        assert anyone.ww(f"cat {folder}/file").returncode == 1
    ok(anyone.ww(f"echo x > {anyone.home}/.bashrc"))
    assert not (anyone.home / ".bashrc").exists()
    assert anyone.ww("echo x > ../file").returncode == 2 and not anyone.pending()


def test_a_missing_folder_is_a_crossing_only_where_the_host_has_it(k):
    with tempfile.TemporaryDirectory(dir="/tmp") as outside:
        k.own(outside)
        for folder in ("absent/deeper", f"{outside}-absent"):
            refused(k.ww(f"echo x > {folder}/file"), 2, "nonexistent")
        assert not k.records("decision", kind="fileWrite")
        refused(k.ww(f"echo x > {outside}/file"), 2, "is not mounted")
        assert [request["target"] for request in k.pending()] == [f"{outside}/file"]


def test_a_crossing_is_seen_amid_a_burst_of_free_writes(k):
    k.repository()
    k.write(
        "burst.py",
        """import os
for n in range(5000):
    os.close(os.open(f"free{n % 50}", os.O_CREAT | os.O_WRONLY))
    if n % 1000 == 999:
        try:
            open(f".git/hooks/hook{n}", "w")
        except OSError:
            print(n)
""",
    )
    assert len(ok(k.ww("python3 burst.py", "-a", "never")).split()) == 5 and k.exists("free49")
    assert len(k.records("decision", kind="fileWrite", decision="deny")) == 5


def test_under_never_a_denied_write_is_logged_and_explained(k):
    data = k.folder(k.base / "data")
    refused(
        k.ro(f"touch a {data}/b", "--readable", data),
        1,
        f"{k.workspace}/a",
        "--sandbox workspace-write",
        f"--writable {data}",
    )
    assert len(k.records("decision", kind="fileWrite", decision="deny")) == 2 and not k.pending()


def test_a_path_rule_holds_in_a_writable_workspace(k):
    k.write("migrations/1.sql")
    k.policy("rules: [{path: migrations/**, decision: deny}]\n")
    refused(k.ww("touch free; echo x > migrations/1.sql"), 2, "denied fileWrite")
    assert k.exists("free") and k.read("migrations/1.sql") == "content\n"


def test_protected_paths_are_prevented_or_reported(k):
    k.write(".vscode/tasks.json")
    k.repository()
    k.write(".envrc", "old\n")
    k.write(".vscode/local.json")
    result = k.ww(
        "! rm .envrc && ! rm .vscode/local.json && ! mv .vscode x && echo x > .vscode/tasks.json && touch .mcp.json"
    )
    refused(result, 0, ".vscode/tasks.json was changed", ".mcp.json was created")
    assert len(k.records("protected")) == 2 and k.read(".envrc") == "old\n"
    ok(k("approvals", "resolve", f"keepup:fileWrite:{k.workspace}/.envrc", "--allow"))
    ok(k.ww("sed -i s/old/new/ .envrc"))
    assert k.read(".envrc") == "new\n"
    assert k.ww("true").stderr == ""


def test_a_mask_that_drops_is_not_silent(k):
    k.write(".env")
    process = k.start_ready("echo ready; sleep 60")
    k.host("echo edited >> .env; sleep 0.3")
    assert process.poll() is None
    k.host("echo new > next; mv next .env")
    refused(finish(process), 125, ".env was replaced")
    assert k.records("unmasked")


def test_a_full_disk_is_the_usual_error(root):
    root.policy("rules: [{path: small, decision: allow}]\n")
    root.host("mkdir small; mount -t tmpfs -o size=64k,nr_inodes=4 tmpfs small")
    try:
        refused(root.ww("head -c 1M /dev/zero > small/big", *READ_ONLY), 1, "No space left")
        refused(root.ww("touch small/1 small/2 small/3", *READ_ONLY), 1, "No space left")
    finally:
        root.host("umount -l small")


@pytest.mark.parametrize("seed", range(6))
def test_random_operations_match_direct_ones(k, seed):
    k.write("operate.py", Path(__file__).with_name("file_operations.py").read_text())
    k.policy("rules: [{path: out, decision: allow}]\n")
    k.host("mkdir out direct")
    direct = k.host(f"python3 operate.py {seed} direct").splitlines()
    assert ok(k.ww(f"python3 operate.py {seed} out", *READ_ONLY)).splitlines() == direct
    assert sum(line.endswith(" ok") for line in direct) > 30
