"""Makes images of PostgreSQL and Redis from this machine's packages. They start as the usual public ones do."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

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


def import_image(
    name: str, programs: list[Path], folders: list[Path], files: dict[str, str], changes: list[str]
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        root.chmod(0o755)
        needed = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
        for path in {*programs, Path("/bin/busybox"), *map(Path, re.findall(r"(/\S+) \(0x", needed))}:
            copy_in(root, path)
        for path in folders:
            shutil.copytree(path, root / path.relative_to("/"), symlinks=True)
        for applet in subprocess.check_output(["/bin/busybox", "--list"], text=True).split():
            if applet not in ("busybox", "setpriv"):
                (root / "bin" / applet).symlink_to("busybox")
        for file, text in files.items():
            (root / file).parent.mkdir(parents=True, exist_ok=True)
            (root / file).write_text(text)
            (root / file).chmod(0o755)
        (root / "tmp").mkdir()
        (root / "tmp").chmod(0o1777)
        archive = subprocess.check_output(["tar", "-C", folder, "-c", "."])
    options = [word for change in changes for word in ("-c", change)]
    subprocess.run(["docker", "import", *options, "-", name], input=archive, check=True, capture_output=True)
    return name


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
        [
            f"ENV PATH={POSTGRES_BIN}:/usr/bin:/bin",
            "ENV PGDATA=/var/lib/postgresql/data",
            "VOLUME /var/lib/postgresql/data",
            "EXPOSE 5432",
            'ENTRYPOINT ["/entrypoint"]',
            'CMD ["postgres"]',
        ],
    )


def import_redis() -> str:
    return import_image(
        "redis:test",
        [Path("/usr/bin/redis-server"), Path("/usr/bin/redis-cli")],
        [],
        accounts("redis"),
        [
            "ENV PATH=/usr/bin:/bin",
            "USER redis",
            "WORKDIR /tmp",
            "EXPOSE 6379",
            'CMD ["redis-server", "--save", "", "--protected-mode", "no"]',
        ],
    )
