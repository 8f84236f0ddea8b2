"""keepup as it is installed, away from the checkout."""

import json
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, eventually, ok, processes_with, refused

MAIN_JOB = "cat greeting; ! touch made"


def run_main_job(k, program):
    k.write("greeting", "hello\n")
    assert ok(k.complete([program, "run", "--profile", "locked-down", "--", "sh", "-c", MAIN_JOB])) == "hello\n"
    ok(k.complete([program, "daemon", "stop"]))


def build(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, timeout=1100, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_archive_needs_only_the_c_and_cpp_run_time(k, packages):
    top = k.folder(k.base / "any where")
    build("tar", "-C", top, "--strip-components", "1", "-xf", next(packages.glob("keepup-*.tar.gz")))
    from_system = re.findall(r"(\S+)\.so\S* => /(?:usr/)?lib", k.host(f"ldd '{top}/bin/keepupd'"))
    assert "libc" in from_system and set(from_system) <= {"libc", "libm", "libresolv", "libgcc_s", "libstdc++"}
    assert list(top.glob("share/doc/keepup/licences/libcurl*")) or not Path("/etc/debian_version").exists()
    needed = re.findall(r"Name: GLIBC_2\.(\d+)", k.host(f"readelf -V '{top}'/bin/* '{top}'/lib/keepup/*"))
    own = int(platform.libc_ver()[1].split(".")[1])
    assert max(map(int, needed)) <= (35 if own <= 36 else own)
    run_main_job(k, top / "bin/keepup")


def test_the_package(k, packages):
    [package] = packages.glob("keepup_*.deb")
    needed = k.host(f"dpkg-deb --field {package} Depends").split(", ")
    assert [one.split()[0] for one in needed] == ["libc6", "libgcc-s1", "libstdc++6"]
    build("dpkg-deb", "--extract", package, k.base / "root")
    share = k.base / "root/usr/share"
    for path in ("bash-completion/completions/keepup", "zsh/vendor-completions/_keepup", "keepup/ci/step"):
        assert (share / path).is_file()
    page = k.complete(["man", "--warnings", "-l", next(share.glob("man/man1/keepup.1*"))])
    assert "approvals resolve" in ok(page) and page.stderr == ""
    run_main_job(k, k.base / "root/usr/bin/keepup")


def test_a_build_from_a_git_url(k):
    # The work tree is committed to a scratch repository, so that changes not yet committed are tested too.
    git = ["git", f"--git-dir={k.base}/origin", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    build(*git, "init", "-q", "--bare")
    build(*git, f"--work-tree={ROOT}", "add", "-A")
    build(*git, f"--work-tree={ROOT}", "commit", "-qm", "all")
    source = k.base / "source"
    build("git", "clone", "-q", f"file://{k.base}/origin", source)
    # With the same flags and relative paths as ci/build, the compiler's cache does nearly all the work.
    [strict] = re.findall("KEEPUP_WERROR:.*", (ROOT / "build/CMakeCache.txt").read_text())
    build("cmake", "-S", source, "-B", source / "build", "-G", "Ninja", f"-D{strict}", "-DKEEPUP_TESTS=OFF")
    build("cmake", "--build", source / "build", env={**os.environ, "CCACHE_BASEDIR": str(source)})
    build("cmake", "--install", source / "build", "--prefix", k.base / "prefix")
    build("rm", "-rf", source)
    link = k.home / "keepup"
    link.symlink_to(k.base / "prefix/bin/keepup")
    run_main_job(k, link)


@pytest.mark.parametrize(
    "manager, query, package", [("dnf", "rpm", "yaml-cpp-devel"), ("pacman", "pacman", "yaml-cpp")]
)
def test_other_package_managers_are_told_what_is_missing(k, manager, query, package):
    k.write(f"bin/{manager}", "").chmod(0o755)
    k.write(f"bin/{query}", '#!/bin/sh\ncase "$*" in *"$MISSING") exit 1;; esac\n').chmod(0o755)
    argv = ["/bin/bash", k.write("install", (ROOT / "ci/install").read_text()), "build"]
    result = k.complete(argv, env={"PATH": str(k.workspace / "bin"), "MISSING": package})
    refused(result, 1, f"sudo {manager} ")
    assert result.stderr.endswith(f" {package}\n") and "cmake" not in result.stderr
    ok(k.complete(argv, env={"PATH": str(k.workspace / "bin"), "MISSING": "nothing"}))


def test_every_command_has_help_with_an_example(k):
    assert ok(k("--version")).startswith("keepup 0.")
    names = [line.split("  ")[1] for line in ok(k("--help")).splitlines() if line.startswith("  ")]
    assert {"run", "approvals resolve", "profile import", "hook"} <= set(names)
    for name in names:
        assert f"Example: keepup {name}" in ok(k(*name.split(), "--help"))


COMPLETE = {
    "bash": 'source <(keepup generate bash); COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
    '_keepup; echo "${COMPREPLY[@]}"',
    "zsh": 'compadd() { shift; print -r -- ${(M)@:#$words[-1]*} }; _files() { }; words=("$@"); CURRENT=$#;'
    "_keepup() { source <(keepup generate zsh) }; _keepup",
}


@pytest.mark.parametrize("shell", COMPLETE)
def test_completion(k, shell):
    k.profile("lint", json.dumps({"extends": "ci"}))
    ok(k.ww("touch made; curl -s a.test"))
    [step], [request] = k.json("history"), k.pending()
    ok(k("up", "dev"))
    for typed, offered in (
        ("appr", "approvals"),
        ("approvals re", "resolve revoke"),
        ("run --all", "--allow-host"),
        ("run -p l", "locked-down lint"),
        ("run -- --all", ""),
        ("agent c", "claude codex"),
        ("hook in", "install"),
        ("exec d", "dev"),
        (f"undo {step['id'][0]}", step["id"]),
        (f"approvals resolve {request['short_id'][0]}", request["short_id"]),
    ):
        out = ok(k.complete([shell, "-c", COMPLETE[shell], shell, "keepup", *typed.split()]))
        assert out.split() == offered.split()


def test_daemon_stop_reaches_the_daemon_from_before_an_upgrade(anyone, programs):
    folder = shutil.copytree(programs, anyone.base / "programs")
    anyone.program = str(folder / "keepup")
    ok(anyone("up", "dev"))
    for program in list(folder.iterdir()):
        program.unlink()
        shutil.copy(programs / program.name, program)
    refused(anyone("exec", "dev", "--", "true"), 125, "no sandbox")
    ok(anyone("daemon", "stop"))
    assert not anyone.guests()
    eventually(lambda: not processes_with(f"keepupd {anyone.state} "))
