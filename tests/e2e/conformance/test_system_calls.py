"""Calls that ordinary tools make, and that come close to what the fence refuses."""

import errno
import json
import stat

import pytest

from harness import ok, refused

OPENAT2 = """import ctypes, json, os, struct, sys
BENEATH, NO_SYMLINKS = 8, 4
libc = ctypes.CDLL(None, use_errno=True)
def openat2(path, flags=0, mode=0, resolve=0, folder=-100):
    how = struct.pack("QQQ", flags, mode, resolve)
    fd = libc.syscall(437, folder, path.encode(), how, ctypes.c_size_t(len(how)))
    return fd if fd >= 0 else -ctypes.get_errno()
NEW = os.O_WRONLY | os.O_CREAT
"""


def python(k, code, *flags):
    k.write("calls.py", OPENAT2 + code)
    return k.ww("python3 calls.py", *flags)


@pytest.mark.parametrize("profile", ["workspace-write", "ci"])
def test_openat2_works_and_makes_no_set_id_file(anyone, profile):
    code = """os.umask(0o027); os.mkdir("d"); os.symlink("..", "d/up")
d = openat2("d", os.O_PATH | os.O_DIRECTORY)
os.write(openat2("made", NEW, 0o666, BENEATH, d), b"text")
print(json.dumps([os.read(openat2("d/up/d/made"), 9).decode(), openat2("up/x", NEW, 0o644, BENEATH, d),
                  openat2("d/up", resolve=NO_SYMLINKS), openat2("absent"), openat2("suid", NEW, 0o4755),
                  openat2("sgid", NEW, 0o2755), openat2("/proc/self/mem"), openat2("/proc/1/fd/0")]))"""
    text, *errors = json.loads(ok(python(anyone, code, "-p", profile)))
    names = ["EXDEV", "ELOOP", "ENOENT", "EPERM", "EPERM"]
    assert (text, [errno.errorcode[-error] for error in errors[:5]]) == ("text", names)
    assert max(errors[5:]) < 0, "the guest's own files are not handed over"
    assert stat.S_IMODE((anyone.workspace / "d/made").stat().st_mode) == 0o640
    assert not anyone.exists("suid") and not anyone.exists("sgid")


def test_openat2_meets_the_write_gate(k):
    code = 'fd = openat2("made", NEW, 0o644); sys.exit(1 if fd < 0 else os.write(fd, b"text") - 4)'
    refused(python(k, code, "-p", "read-only"), 1, "needs approval")
    k.resolve("--allow")
    ok(python(k, code, "-p", "read-only"))
    assert k.read("made") == "text"


@pytest.mark.parametrize("profile", ["workspace-write", "ci"])
def test_a_folder_can_be_shared_by_a_group_and_a_file_cannot(anyone, profile):
    script = """mkdir a b; touch f; ln -s f link; chmod g+s a; chmod g+w a; ! chmod u+s a
                python3 -c 'import os; os.fchmod(os.open("b", 0), 0o2770)'
                chmod g+s f || chmod g+s link || python3 -c 'import os; os.fchmod(os.open("f", 0), 0o2770)' || exit 0
                exit 1"""
    ok(anyone.ww(f"umask 022; {script}", "-p", profile))
    modes = [stat.S_IMODE((anyone.workspace / name).stat().st_mode) for name in "abf"]
    assert modes == [0o2775, 0o2770, 0o644]


def test_a_repository_that_a_group_shares(k):
    k.host("git init -q --shared=group")
    result = k.ww("touch a; git add a; git commit -qm a; git branch topic/one")
    assert (result.returncode, result.stderr) == (0, "")
    assert (k.workspace / ".git/refs/heads/topic").stat().st_mode & stat.S_ISGID


def test_a_command_cannot_take_over_the_holding_of_its_calls(k):
    code = """allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))
program = struct.pack("HP", 1, ctypes.addressof(allow))
seccomp = {"x86_64": 317, "aarch64": 277}[os.uname().machine]
print(libc.syscall(seccomp, 1, 8, program), libc.syscall(seccomp, 1, 0, program))"""
    assert ok(python(k, code, "-p", "ci")) == "-1 0\n"


def test_address_randomization_can_be_turned_off_and_no_more(anyone):
    script = "setarch -R cat /proc/self/personality; ! unshare -U true; ! chroot / true"
    assert ok(anyone.ww(script)) == "00040000\n"
