"""Where each release's stored state is kept, and how it is put back for a user."""

import contextlib
import json
import shutil
import subprocess
from pathlib import Path

from harness import ROOT, Project

FIXTURES = ROOT / "tests/fixtures"
RELEASES = sorted(FIXTURES.iterdir())
# Histories and grants belong to a workspace's path, so it has to be the same when they are stored and opened.
PLACE = Path("/tmp/stored-release")


@contextlib.contextmanager
def project_at_the_fixed_place(programs):
    """The mount is private to this engine's namespace. The empty folder stays, as other workers mount on it too."""
    PLACE.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", PLACE], check=True)
    try:
        (PLACE / "user").mkdir()
        with contextlib.closing(Project("tester", programs, PLACE / "user")) as project:
            yield project
    finally:
        subprocess.run(["umount", "--lazy", PLACE], check=True)


def restore(k, release):
    """Gives what that release's commands printed about it."""
    for name, folder in (("state", k.state), ("config", k.config)):
        shutil.copytree(release / name, folder, dirs_exist_ok=True)
    # An archive holds what git cannot: the workspace's own repository, empty folders and modes.
    if (release / "project.tar.gz").exists():
        subprocess.run(["tar", "-C", k.base, "-xzf", release / "project.tar.gz"], check=True)
    else:
        shutil.copy(release / "project.bundle", k.base)
    subprocess.run(["chown", "-hR", "tester:", k.base], check=True)
    if not k.exists(".git"):
        k.host("git clone -q ../project.bundle .")
    return json.loads((release / "expected.json").read_text())


def own_settings(k):
    """What each of the user's profiles is taken to say. Built-in values are left out, as a release may change them."""
    shown = {path.stem: k.json("profile", "show", path.stem) for path in sorted((k.config / "profiles").iterdir())}
    return {
        name: sorted(f"{one['key']}={one['value']}" for one in profile["settings"] if one["layer"] == "user")
        for name, profile in shown.items()
    }
