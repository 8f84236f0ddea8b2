#!/usr/bin/python3 -B
"""Makes images from this machine's packages, for the private engine or cluster. Given a name, it makes busybox."""

import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ENGINE_SOCKET = f"unix://{os.environ.get('KEEPUP_ENGINE_FOLDER')}/docker.sock"
POSTGRES_BIN = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/usr/bin"))

# It begins as root, hands its folders over, and runs a first server with no port, which it stops before the real one.
POSTGRES_ENTRYPOINT = """#!/bin/sh -e
case $1 in -*) set -- postgres "$@" ;; esac
[ "$1" = postgres ] || exec "$@"
if [ "$(id -u)" = 0 ]; then
  mkdir -p /var/run/postgresql
  chown -R postgres /var/run/postgresql "$PGDATA"
  chmod 700 "$PGDATA"
  exec /usr/bin/setpriv --reuid postgres --regid postgres --clear-groups "$0" "$@"
fi
echo "${POSTGRES_PASSWORD:?is not set}" >/tmp/password
initdb --no-sync --username postgres --pwfile /tmp/password --auth-host scram-sha-256 --auth-local trust
pg_ctl --wait --options "-c listen_addresses='' -c fsync=off" start
for script in /docker-entrypoint-initdb.d/*.sql; do [ ! -e "$script" ] || psql -v ON_ERROR_STOP=1 -f "$script"; done
pg_ctl --wait --mode fast stop
exec "$@" -c fsync=off -c 'listen_addresses=*'
"""


def copy_in(root: Path, path: Path) -> None:
    target = root / path.relative_to("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(path, target)


def load_image(name: str, layer: bytes, settings: dict[str, object]) -> str:
    """`settings` is the image's Config, as `docker inspect` shows it."""
    architecture = os.uname().machine.replace("x86_64", "amd64").replace("aarch64", "arm64")
    layers = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
    members = {
        "layer.tar": layer,
        "config.json": json.dumps(
            {"architecture": architecture, "os": "linux", "config": settings, "rootfs": layers}
        ).encode(),
        "manifest.json": json.dumps(
            [{"Config": "config.json", "RepoTags": [f"docker.io/library/{name}"], "Layers": ["layer.tar"]}]
        ).encode(),
    }
    with tempfile.TemporaryFile() as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for member, content in members.items():
                header = tarfile.TarInfo(member)
                header.size = len(content)
                archive.addfile(header, io.BytesIO(content))
        file.seek(0)
        if os.environ.get("KEEPUP_ENGINE") == "kubernetes":
            load = ["ctr", "--namespace", "k8s.io", "images", "import", "-"]
        else:
            load = ["env", "-u", "DOCKER_TLS_VERIFY", "docker", "--host", ENGINE_SOCKET, "load"]
        subprocess.run(load, stdin=file, check=True, stdout=subprocess.DEVNULL, timeout=300)
    return name


def import_image(
    name: str, programs: list[Path], folders: list[Path], files: dict[str, str], settings: dict[str, object]
) -> str:
    """With the programs, the libraries that they need, and busybox for the rest."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        root.chmod(0o755)
        for path in folders:
            shutil.copytree(
                path, root / path.relative_to("/"), symlinks=True, ignore=shutil.ignore_patterns("test", "*.a")
            )
        needed = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
        for path in {*programs, Path("/bin/busybox"), *map(Path, re.findall(r"(/\S+) \(0x", needed))}:
            copy_in(root, path)
        for applet in subprocess.check_output(["/bin/busybox", "--list"], text=True).split():
            if not (root / "bin" / applet).exists() and applet != "setpriv":
                (root / "bin" / applet).symlink_to("busybox")
        for file, text in files.items():
            (root / file).parent.mkdir(parents=True, exist_ok=True)
            (root / file).write_text(text)
            (root / file).chmod(0o755)
        (root / "tmp").mkdir()
        (root / "tmp").chmod(0o1777)
        return load_image(name, subprocess.check_output(["tar", "-C", folder, "-c", "."]), settings)


def import_busybox(name: str) -> str:
    # A cluster also holds each pod's namespaces with it.
    return import_image(
        name, [], [], {}, {"Env": ["PATH=/bin"], "Cmd": ["sh", "-c", "trap 'exit 0' TERM; sleep 30d & wait"]}
    )


def import_toolbox() -> str:
    """The programs that the conformance tests use, for an engine that cannot borrow this machine's."""
    packages = (
        "bash dash coreutils findutils diffutils grep sed tar curl openssh-client openssl procps make redis-tools"
    )
    listed = subprocess.check_output(["dpkg", "--listfiles", *packages.split()], text=True).split()
    programs = [Path(path) for path in listed if re.fullmatch(r"(/usr)?/bin/[^/.]+", path)]
    programs += map(
        Path,
        ["/bin/sh", "/usr/bin/git", "/usr/bin/python3", "/usr/bin/setsid", "/usr/bin/setarch", "/usr/bin/redis-server"],
    )
    python = Path(os.__file__).parent
    git = Path("/usr/lib/git-core")
    programs += [*python.glob("lib-dynload/*.so"), git / "git-remote-http"]
    folders = [python, git, Path("/usr/share/git-core"), Path("/usr/lib/locale/C.utf8"), Path("/usr/lib/ssl")]
    return import_image("toolbox:test", programs, folders, {}, {"Env": ["PATH=/usr/bin:/bin"]})


def accounts(user: str) -> dict[str, str]:
    return {
        "etc/passwd": f"root:x:0:0::/root:/bin/sh\n{user}:x:999:999::/var/lib/{user}:/bin/sh\n",
        "etc/group": f"root:x:0:\n{user}:x:999:\n",
    }


def import_postgres() -> str:
    programs = [POSTGRES_BIN / name for name in ("postgres", "initdb", "pg_ctl", "psql", "pg_isready")]
    programs += [POSTGRES_BIN.parent / "lib" / name for name in ("plpgsql.so", "dict_snowball.so")]
    return import_image(
        "postgres:test",
        [*programs, Path("/usr/bin/setpriv")],
        [Path("/usr/share/postgresql", POSTGRES_BIN.parent.name)],
        {**accounts("postgres"), "entrypoint": POSTGRES_ENTRYPOINT, "usr/share/zoneinfo/README": ""},
        {
            "Env": [f"PATH={POSTGRES_BIN}:/usr/bin:/bin", "PGDATA=/var/lib/postgresql/data"],
            "Volumes": {"/var/lib/postgresql/data": {}},
            "ExposedPorts": {"5432/tcp": {}},
            "Entrypoint": ["/entrypoint"],
            "Cmd": ["postgres"],
        },
    )


def import_redis() -> str:
    return import_image(
        "redis:test",
        [Path("/usr/bin/redis-server"), Path("/usr/bin/redis-cli")],
        [],
        accounts("redis"),
        {
            "Env": ["PATH=/usr/bin:/bin"],
            "User": "redis",
            "WorkingDir": "/tmp",
            "ExposedPorts": {"6379/tcp": {}},
            "Cmd": ["redis-server", "--save", "", "--protected-mode", "no"],
        },
    )


if __name__ == "__main__":
    import_busybox(sys.argv[1])
