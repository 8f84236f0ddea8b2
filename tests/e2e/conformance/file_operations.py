"""Usage: file_operations.py SEED FOLDER

Applies a random sequence of file operations in FOLDER, printing each result and then the tree.
"""

import errno
import os
import random
import stat
import sys

pick = random.Random(int(sys.argv[1])).choice
os.chdir(sys.argv[2])
os.umask(0o027)


def name():
    return pick(["a", "b", "c", "d", "a/x", "b/x", "a/x/y", "c/../a", "d/", "n" * 300])


def write(path, flags):
    descriptor = os.open(path, flags, 0o666)
    try:
        os.write(descriptor, pick([b"one", b"three"]))
    finally:
        os.close(descriptor)


OPERATIONS = [
    lambda: (
        write,
        name(),
        os.O_WRONLY
        | pick(
            [
                0,
                os.O_CREAT,
                os.O_CREAT | os.O_EXCL,
                os.O_CREAT | os.O_TRUNC,
                os.O_CREAT | os.O_APPEND,
                os.O_CREAT | os.O_NOFOLLOW,
            ]
        ),
    ),
    lambda: (os.mkdir, name()),
    lambda: (os.rmdir, name()),
    lambda: (os.unlink, name()),
    lambda: (os.rename, name(), name()),
    lambda: (os.link, name(), name()),
    lambda: (os.symlink, pick(["a", "b", "x", "missing"]), name()),
    lambda: (os.truncate, name(), pick([0, 2, 9])),
    lambda: (os.chmod, name(), pick([0o700, 0o755, 0o500])),
    lambda: (os.utime, name(), (5, 5)),
]

for _ in range(400):
    operation, *arguments = pick(OPERATIONS)()
    try:
        operation(*arguments)
        result = "ok"
    except OSError as error:
        result = errno.errorcode[error.errno]
    print(operation.__name__, [str(argument)[:9] for argument in arguments], result)

for folder, folders, files in sorted(os.walk(".")):
    for path in sorted(os.path.join(folder, entry) for entry in folders + files):
        info = os.lstat(path)
        content = open(path).read() if stat.S_ISREG(info.st_mode) else ""
        print(path, oct(info.st_mode), info.st_nlink, info.st_mtime == 5, repr(content))
