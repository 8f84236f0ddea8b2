"""What a command can and cannot reach."""

import json
import os
import shutil
import sys
import xml.etree.ElementTree as xml

import pytest

from harness import BACKEND, ENGINE, failed_checks, ok, refused
from servers import UnixServer, echo


def test_only_workspace_write_changes_the_workspace(anyone):
    ok(anyone.ww("mkdir out"))
    assert (anyone.workspace / "out").stat().st_uid == anyone.account.pw_uid
    refused(anyone.ro("touch other"), 1, "Read-only file system")
    assert not anyone.exists("other")


def test_the_user_has_a_name_a_group_and_a_home(anyone):
    name = anyone.account.pw_name
    assert ok(anyone.ro("id -un; id -gn; echo $USER; touch ~/file; umask", umask=0o027)).split() == [name] * 3 + [
        "0027"
    ]


def test_root_acts_as_the_workspaces_owner(root):
    root.repository()
    root.host("chown -R tester: .")
    assert ok(root.ww("cat /dev/stdin > made; git add made; git commit -qm more; id -un", input="x")) == "tester\n"
    assert root.host("find . ! -user tester") == ""


@pytest.mark.parametrize("profile", ["locked-down", "read-only", "workspace-write", "ci", "full-access"])
def test_tmp_and_localhost_work_in_every_profile(anyone, profile):
    talk = (
        "import socket; server = socket.create_server(('localhost', 0)); "
        "socket.create_connection(('localhost', server.getsockname()[1])); socket.gethostbyname(socket.gethostname())"
    )
    script = f'f=$(mktemp); echo "echo ran" > $f; chmod +x $f; $f; rm $f; python3 -c "{talk}"'
    assert ok(anyone.ww(script, "-p", profile, "-a", "never")) == "ran\n"


def test_caches_last_for_one_project_only(anyone):
    ok(anyone.ww("mkdir -p ~/.cache/pip; echo kept > ~/.cache/pip/mark; echo too > ~/.npm/mark; touch ~/other"))
    assert ok(anyone.ww("cat ~/.cache/pip/mark ~/.npm/mark; test ! -e ~/other")) == "kept\ntoo\n"
    assert not (anyone.home / ".cache").exists()
    ok(anyone.ww("test ! -e ~/.cache/pip", cwd=anyone.folder(anyone.base / "second")))
    ok(anyone.ww("test ! -e ~/.cache/pip", "-p", "ci"))


@pytest.mark.parametrize("name", ["Plans, v2: café", 'a,ro=false "b"', "c:ro"])
def test_an_awkward_workspace_name(anyone, name):
    workspace = anyone.folder(anyone.base / name)
    result = anyone.ww("pwd; touch made", cwd=workspace)
    if ENGINE.startswith("podman") and {",", ":"} <= set(name):
        refused(result, 125, "both a colon and a comma")
    else:
        assert ok(result) == f"{workspace}\n" and (workspace / "made").exists()
        assert anyone.ro("touch other", cwd=workspace).returncode == 1


def test_the_workspace_is_the_enclosing_work_tree(k):
    k.repository()
    deep = k.folder("a/b")
    assert ok(k.ww("pwd; touch ../../top", cwd=deep)) == ok(k.ww("pwd", "-C", "a/b")) == f"{deep}\n"
    assert k.exists("top")


def test_extra_mounts(anyone):
    data = anyone.write(anyone.home / "data/file").parent
    assert anyone.ww(f"cat {data}/file").returncode == 1
    assert ok(anyone.ww("cat ~/data/file", "--readable", data)) == "content\n"
    assert anyone.ww(f"touch {data}/new", "--readable", data).returncode == 1
    ok(anyone.ro(f"touch {data}/new", "--add-dir", "~/data"))
    assert (data / "new").exists()


def test_a_mount_beneath_a_read_only_one_is_read_only(root):
    root.host("mkdir inner; mount -t tmpfs tmpfs inner; echo seen > inner/file")
    try:
        assert ok(root.ro("cat inner/file; ! touch inner/new")) == "seen\n"
    finally:
        root.host("umount -l inner")


def test_dangerous_or_missing_mounts_are_refused(anyone):
    refused(anyone.ww("true", "--writable", "missing"), 125, "--writable", "missing", "create the folder")
    assert not anyone.exists("missing")
    engine = os.environ["KEEPUP_ENGINE_FOLDER"] if BACKEND == "docker" else "/sys"
    for path in ("/", anyone.home, anyone.base, anyone.config, anyone.state.parent, anyone.state, engine, "/proc"):
        refused(anyone.ww("true", "--readable", path), 125, f"cannot mount {path}")
    refused(anyone.ww("true", cwd=anyone.home), 125, "home folder")
    anyone.host(f"ln -s {anyone.folder(anyone.home / '.ssh')} planted")
    refused(anyone.ww("true", "--writable", "planted"), 125, "symlink")
    assert not anyone.records() and not anyone.guests()


def test_a_run_leaves_no_litter(anyone):
    anyone.repository()
    before = anyone.host("find . | sort")
    assert ok(anyone.ww("git status --porcelain")) == ""
    assert anyone.host("find . | sort") == before


@pytest.mark.parametrize("profile", ["locked-down", "workspace-write"])
def test_a_large_tree_is_walked_only_once(k, profile):
    k.host("mkdir -p tree/{1..100}/{1..50}; ln -s . loop; touch tree/100/50/.env")
    assert "tree/100/50/.env" in k.ww("sleep 1", "-p", profile).stderr
    k.host("touch -a -d 2001-01-01 tree tree/7")
    ok(k.ww("true", "-p", profile))
    assert k.host("stat -c %x tree tree/7 | cut -c1-4") == "2001\n2001\n"


def test_a_token_stays_outside_unless_passed_and_is_never_stored(anyone):
    env = {"API_TOKEN": "tok-1234567890"}
    assert "tok-" not in ok(anyone.ro("env; cat /proc/*/environ 2> /dev/null || true", env=env))
    passed = anyone.ro(
        "echo $API_TOKEN $B tok-1234567890 typed-secret", "-e", "API_TOKEN", "-e", "B=typed-secret", env=env
    )
    assert ok(passed) == "tok-1234567890 typed-secret tok-1234567890 typed-secret\n"
    anyone.host(f"! grep -r -e tok-123 -e typed-secret {anyone.state}")


def test_untracked_env_files_are_hidden_and_tracked_ones_are_not(anyone):
    anyone.write(".env.defaults", "public\n")
    anyone.write(".gitignore", ".env\n")
    anyone.repository()
    for name in (".env", ".env.local", "keys/a.pem", "conf/deep/secret"):
        anyone.write(name, "private\n")
    anyone.profile("hiding", "extends: workspace-write\nhide: [keys/, 'conf/*/secret']\n")
    script = "cat .env .env.local .env.defaults conf/deep/secret; ls keys; ! mv conf moved; ! ln .env linked"
    assert ok(anyone.ww(script, "-p", "hiding")) == "public\n"
    ok(anyone.ww("echo edited >> .env.defaults; git add -A; git commit -qm edit", "-p", "hiding"))
    assert anyone.host("git show HEAD:.env.defaults") == "public\nedited\n"
    assert anyone.host("git ls-files") == ".env.defaults\n.gitignore\ntracked\n"


def test_adding_a_hidden_file_to_git_does_not_reveal_it(k):
    k.repository()
    k.write(".env", "private\n")
    ok(k.ww("git add -f .env; git commit -qm trick"))
    assert ok(k.ww("cat .env")) == ""
    k.host("git add -f .env")
    assert ok(k.ww("cat .env")) == "private\n"


def test_no_setuid_file_is_left(anyone):
    create = "import os; os.open('b', os.O_CREAT | os.O_WRONLY, 0o4755)"
    ok(anyone.ww(f'touch a; chmod 755 a; ! chmod u+s a; ! chmod g+s a; ! python3 -c "{create}"'))
    assert anyone.host("find . -perm /6000") == "" and anyone.exists("a")


def test_keepups_own_programs_are_protected(k, programs):
    shutil.copytree(programs, k.workspace / "bin")
    k.host("bin/keepup --version")
    for path in (k.workspace / "bin", *(k.workspace / "bin").iterdir()):
        k.own(path)
    k.host("bin/keepup run -- sh -c 'touch bin/new && ! rm bin/keepupd && ! mv bin old'; bin/keepup daemon stop")
    assert k.exists("bin/new") and k.exists("bin/keepupd")


def test_full_access_reaches_everything_and_says_so(k):
    result = k.ww("touch ~/made", "-p", "full-access", "-a", "never")
    refused(result, 0, "not a boundary")
    assert (k.home / "made").stat().st_uid == k.account.pw_uid


def test_the_toolchain_is_the_hosts(root):
    script = "gcc --version; python3 -V; cargo -V; node -v; java -version 2>&1"
    homes = {"RUSTUP_HOME": os.path.expanduser("~/.rustup"), "PYENV_ROOT": os.path.expanduser("~/.pyenv")}
    assert ok(root.ro(script, env=homes)) == root.host(script, env=homes)


def test_credentials_beside_a_toolchain_stay_outside(k):
    k.write(k.home / ".cargo/bin/tool", "#!/bin/sh\necho tool\n").chmod(0o755)
    k.write(k.home / ".cargo/credentials.toml")
    env = {"PATH": f"{k.home}/.cargo/bin:/usr/bin:/bin"}
    assert ok(k.ro(f"tool; test ! -e {k.home}/.cargo/credentials.toml", env=env)) == "tool\n"


def test_googletest_builds_and_passes_inside(k):
    k.host("cp -r /usr/src/googletest/. .")
    build = "cmake -B build -G Ninja -DBUILD_GMOCK=OFF -Dgtest_build_samples=ON; ninja -C build sample1_unittest"
    result = k.ww(f"{build}; build/googletest/sample1_unittest", timeout=300)
    assert "[  PASSED  ] 6 tests" in ok(result) and "keepup" not in result.stderr


def test_python_and_node_projects_pass_inside(anyone):
    anyone.write("test_sum.py", "def test_sum():\n    assert sum([1, 2]) == 3\n")
    anyone.write("sum.test.js", "require('node:test')('sum', () => require('assert').equal(1 + 2, 3));\n")
    result = anyone.ww(f"{sys.executable} -m pytest -q; node --test --test-reporter=tap")
    assert "1 passed" in ok(result) and "# pass 1" in result.stdout and result.stderr == ""


@pytest.mark.parametrize("profile", ["locked-down", "workspace-write", "ci"])
def test_sandbox_test_passes(anyone, profile):
    result = anyone("sandbox", "test", "-p", profile, "--json", "--junit", "report.xml", timeout=300)
    assert not failed_checks(result) and result.returncode == 0
    report = xml.parse(anyone.workspace / "report.xml").getroot()
    assert len(report) == len(json.loads(result.stdout)["checks"]) >= 15
    assert not anyone.records()


def test_sandbox_test_needs_nothing_of_the_image(k, busybox):
    assert " 0 fail" in ok(k("sandbox", "test", "--image", busybox, timeout=300))


def test_sandbox_test_fails_without_a_fence(k):
    result = k("sandbox", "test", "-p", "full-access", "--json")
    assert result.returncode == 1 and "a folder that is not mounted cannot be read" in failed_checks(result)


def test_a_socket_in_the_workspace_is_refused_or_reported(k, servers):
    servers.tcp(echo, str(k.workspace / "host.sock"), UnixServer)
    os.chmod(k.workspace / "host.sock", 0o777)
    connect = "python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('host.sock')\""
    k.host(connect)
    admitted = any("unix sockets" in gap for gap in k.json("sandbox", "status")["unenforced"])
    assert (k.ro(connect).returncode == 0) == admitted
