"""Projects for the history's tests, and ways to tell what has changed in one."""

import os
import stat
from pathlib import Path

from harness import finish, ok


def snapshot(folder, objects=False):
    """Each path's mode, owner and content. Undo leaves git's new objects in place, so those count only on request."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for name in folders + files:
            path = Path(parent, name)
            shown = str(path.relative_to(folder))
            if not objects and ".git/objects/" in shown:
                continue
            info = path.lstat()
            is_file = stat.S_ISREG(info.st_mode)
            content = os.readlink(path) if path.is_symlink() else path.read_bytes() if is_file else None
            found[shown] = (stat.filemode(info.st_mode), info.st_uid, content)
    return found


def lived_in_repository(k):
    """A repository with every sort of work that git could not bring back by itself."""
    k.host(
        """
        git init -q .
        mkdir -p src/deep empty
        for n in $(seq 60); do echo "file $n" > src/$n.txt; done
        seq 40 > src/deep/long.txt; echo '*.log' > .gitignore; printf '#!/bin/sh\\n' > run.sh; chmod 755 run.sh
        git add -A; git commit -qm first; git tag v1; git gc -q
        echo second > src/1.txt; git commit -qam second
        git branch side
        echo stashed > src/2.txt; git stash -q
        echo staged > src/3.txt; git add src/3.txt
        echo unsaved >> src/3.txt; echo untracked > notes; echo ignored > debug.log; chmod 600 notes
        ln -s src/deep link; printf '\\0\\1\\377' > "$(printf 'odd \\377\\n name')"
        git init -q vendor/inner; echo inner > vendor/inner/file
        git -C vendor/inner add -A; git -C vendor/inner commit -qm inner
        """
    )


def wait_for_word(k, before, after="", *flags):
    """Starts a run that pauses between two scripts. Gives a function that lets it finish."""
    process = k.start_ready(f"{before}; echo ready; read word; {after}", *flags)
    return lambda: ok(finish_after_word(process))


def finish_after_word(process):
    process.stdin.write("go\n")
    return finish(process)


def changes(k, *words):
    return {change["path"]: change for change in k.json("diff", *words)["changes"]}


def kinds(k, *words):
    return {path: change["change"] for path, change in changes(k, *words).items()}
