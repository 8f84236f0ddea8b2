"""What runs outside runs inside, and brings nothing private with it."""

import os
import shutil
import ssl
import tempfile
from pathlib import Path

import pytest

from clients import MODULES
from harness import ok, refused

READS_ITS_DATA = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../share/d"\n'


def program(k, path, text="#!/bin/sh\necho ran\n"):
    k.write(path, text).chmod(0o755)
    return path


def on_path(k, *folders):
    k.env["PATH"] = ":".join([*map(str, folders), k.env["PATH"]])


def unreadable(k, *paths):
    for path in paths:
        assert k.ro(f"cat {path}").stdout == "", path


@pytest.fixture
def opt():
    folder = Path(tempfile.mkdtemp(dir="/opt"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("entry", [".local/bin", "app/bin"])
def test_a_program_brings_its_package_and_nothing_beside_it(anyone, entry):
    k, app = anyone, anyone.home / "app-1.0"
    program(k, app / "bin/t", READS_ITS_DATA)
    k.write(app / "share/d", "data\n")
    private = [app / "notes.txt", app / "bin/.env", k.home / "diary", k.home / ".local/share/other/db"]
    for path in private:
        k.write(path)
    k.host("cd; ln -s app-1.0 app; mkdir .local/bin; ln -s ~/app/bin/t .local/bin/t")
    on_path(k, k.home / entry)
    assert ok(k("run", "-p", "locked-down", "--", "t")) == "data\n"
    unreadable(k, *private)
    assert k.ww("echo x > ~/app/share/d").returncode != 0 and (app / "share/d").read_text() == "data\n"


def test_interpreters_libraries_and_wrapped_programs_are_followed(k):
    k.host(
        """cd; mkdir -p bin lang/bin deps/lib src; cd src
           echo 'int answer(void) { return 42; }' > a.c; cc -shared -fPIC a.c -o ~/deps/lib/libanswer.so
           printf '#include <stdio.h>\\nint answer(void); int main() { printf("%%d", answer()); }' > m.c
           cc m.c -o ~/lang/bin/lang -L ~/deps/lib -lanswer -Wl,-rpath,'$ORIGIN/../../deps/lib'"""
    )
    program(k, k.home / "scripts/inner", f"#!{k.home}/lang/bin/lang\n")
    program(k, k.home / "bin/outer", '#!/bin/sh\nexec "$HOME/scripts/inner"\n')
    beside = k.write(k.home / "scripts/notes")
    on_path(k, k.home / "bin")
    assert ok(k.ro("outer")) == "42"
    unreadable(k, beside, k.home / "src/a.c")


def test_a_tool_that_is_installed_between_two_runs(k):
    on_path(k, k.folder(k.home / ".local/bin"))
    ok(k.ro("! command -v t"))
    (k.home / ".local/bin/t").symlink_to(program(k, k.home / "tools/t"))
    assert ok(k.ro("t")) == "ran\n"


def test_programs_under_opt_and_homebrew(k, opt):
    brew = k.home / ".linuxbrew"
    program(k, brew / "Cellar/t/1/bin/t", f"#!/bin/sh\ncat {brew}/opt/dep/d\n")
    k.write(brew / "Cellar/dep/2/d", "brewed\n")
    database = k.write(brew / "var/postgres/rows")
    (opt / "browser").mkdir()
    (opt / "browser/start").write_text('#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/resources"\n')
    (opt / "browser/start").chmod(0o755)
    (opt / "browser/resources").write_text("packed\n")
    (opt / "current").symlink_to("browser")
    (opt / "other").write_text("unrelated\n")
    k.host(f"cd {brew}; mkdir bin opt; ln -s ../Cellar/t/1/bin/t bin; ln -s ../Cellar/dep/2 opt/dep")
    (brew / "bin/browser").symlink_to(opt / "current/start")
    on_path(k, brew / "bin")
    assert (
        ok(k.ro("t; browser; echo $HOMEBREW_PREFIX", env={"HOMEBREW_PREFIX": str(brew)})) == f"brewed\npacked\n{brew}\n"
    )
    unreadable(k, database, opt / "other")


def test_no_path_entry_opens_the_home_folder_or_a_credential(k):
    secrets = [k.write(k.home / name) for name in ("diary", ".cargo/credentials.toml", "share/plans")]
    secrets.append(program(k, k.home / ".ssh/id_rsa"))
    program(k, k.home / ".cargo/bin/t")
    k.host("cd; mkdir bin; ln -s ~/.ssh/id_rsa ~/diary ~/share bin; ln -s ~/share .cargo/lib")
    on_path(k, k.home, k.home / "bin", k.home / ".cargo/bin", k.home / ".ssh")
    assert ok(k.ro("t")) == "ran\n"
    unreadable(k, *secrets)


def test_the_workspace_cannot_choose_what_is_mounted(k):
    python, other = k.home / ".local/share/uv/python/cpython-3.12.1", k.home / "other"
    program(k, python / "bin/python3.12")
    k.write(python / "lib/python3.12/os.py")
    (python.parent / "cpython-3.12").symlink_to(python)
    secrets = [program(k, other / "bin/tool"), k.write(other / "share/plans"), k.write(other / "pyvenv.cfg")]
    on_path(k, k.workspace / "bin", k.workspace / "more")
    ok(
        k.ww(
            f"""mkdir -p .venv/bin bin; ln -s {python.parent}/cpython-3.12/bin/python3.12 .venv/bin/python
                ln -s {other}/bin/tool .venv/bin; ln -s {other}/bin/tool bin; ln -s {other}/bin more
                echo '#!{other}/bin/tool' > bin/script; chmod +x bin/script"""
        )
    )
    assert ok(k.ro(".venv/bin/python")) == "ran\n"
    unreadable(k, *secrets)
    refused(k("run", "--", ".venv/bin/tool"), 127, "only to an installed toolchain", f"--readable {other}")
    assert ok(k("run", "--readable", other, "--", ".venv/bin/tool")) == "ran\n"


def test_a_command_that_is_only_outside_is_explained(k):
    tool = program(k, k.home / "Downloads/tool")
    program(k, k.workspace / "script", f"#!{tool}\n")
    refused(k("run", "--", tool), 127, "is not mounted", f"--readable {tool.parent}")
    refused(k("run", "--", "./script"), 127, f"its interpreter {tool}")
    assert ok(k("run", "--readable", tool.parent, "--", "./script")) == "ran\n"
    assert "--readable" not in k("run", "--", "nowhere").stderr


def test_a_command_that_another_image_lacks_is_explained(k, busybox):
    refused(k("run", "--image", busybox, "--", "git"), 127, "/usr/bin/git", "--image host")


def test_shims_get_the_files_that_choose_a_version_and_no_secret(k):
    k.write(k.home / ".config/mise/config.toml", '[tools]\nnode = ["22", {version = "20"}]\n[env]\nKEY = "made-up"\n')
    k.write(k.home / ".tool-versions", "ruby 3.3\n")
    k.write(k.base / ".python-version", "3.12\n")
    k.write(k.home / ".local/share/mise/installs/node/22/version", "v22\n")
    program(k, k.home / ".local/bin/mise")
    on_path(k, k.home / ".local/bin")
    script = "cat ~/.config/mise/config.toml ~/.tool-versions ../.python-version $MISE_DATA_DIR/installs/*/*/version"
    assert ok(k.ro(script)) == '[tools]\n"node" = ["22", {"version" = "20"}]\nruby 3.3\n3.12\nv22\n'


def test_the_home_folder_has_the_hosts_path_and_is_private(anyone):
    k = anyone
    project, sibling = k.folder(k.home / "src/project"), k.folder(k.home / "sibling")
    on_path(k, program(k, k.home / ".local/bin/t").parent)
    script = "echo $HOME; echo x > ~/made; cat /home/sandbox/made; mkdir -p ~/.local/share/x ~/.config/x; touch inside"
    result = k.ww(script, cwd=project)
    assert (result.returncode, result.stdout, result.stderr) == (0, f"{k.home}\nx\n", "")
    assert not (k.home / "made").exists() and (project / "inside").exists()
    for folder in (project.parent, sibling):
        refused(k.ww(f"touch {folder}/lost", cwd=project), 1, f"{folder} is not mounted")


def test_a_home_folder_behind_a_symlink(k):
    link = k.base / "linked"
    link.symlink_to(k.home)
    assert ok(k.ro("echo $HOME; touch ~/made; git config user.name", env={"HOME": str(link)})) == f"{link}\nTest User\n"


def test_nothing_is_mounted_beneath_the_cache(k):
    on_path(k, program(k, k.home / ".cache/envs/bin/t").parent)
    assert ok(k.ww('t; echo kept > "$XDG_CACHE_HOME/file"')) == "ran\n"
    assert ok(k.ww('cat "$XDG_CACHE_HOME/file"; test ! -e "$XDG_CACHE_HOME/envs"')) == "kept\n"


@pytest.mark.parametrize("first", ["outside", "inside"])
def test_pnpm_goes_on_where_the_other_side_stopped(k, first):
    k.folder(k.home / ".local/bin").joinpath("pnpm").symlink_to(MODULES / "pnpm/bin/pnpm.cjs")
    on_path(k, k.home / ".local/bin")
    k.write("package.json", "{}")
    for name in "pq":
        k.write(f"{name}/package/package.json", f'{{"name": "{name}", "version": "1.0.0"}}')
        k.host(f"tar -C {name} -czf {name}.tgz package")
    sides = [k.host, lambda script: ok(k.ww(script))]
    for side, name in zip(sides if first == "outside" else sides[::-1], "pq"):
        side(f"pnpm add --offline ./{name}.tgz >&2")
    assert k.exists("node_modules/p") and k.exists("node_modules/q")


def test_man_and_the_callers_terminal_description(k):
    k.write("own.ti", "own-term|made up,\n\tcolors#77,\n")
    k.host("tic -o ~/.terminfo own.ti")
    script, env = "man -w man; tput colors", {"TERM": "own-term"}
    outside = k.complete(["sh", "-c", script], env=env)
    inside = k("run", "-p", "locked-down", "--", "sh", "-c", script, env=env)
    assert (inside.stdout, inside.stderr) == (outside.stdout, outside.stderr) and inside.stdout.endswith("77\n")


def test_the_callers_authorities_are_trusted_and_their_keys_stay_outside(k, servers):
    k.host(
        """cd; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
           -subj /CN=inside.test -addext subjectAltName=DNS:inside.test 2>/dev/null; cat cert.pem key.pem > both.pem"""
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(k.home / "both.pem")
    port = servers.http(tls=context)
    flags = ("--add-host", "inside.test:127.0.0.1", "--allow-host", f"inside.test:{port}")
    url = f"https://inside.test:{port}/"
    script = f"""curl -sS {url}; node -e 'fetch("{url}").then(r => r.text()).then(console.log)'
                 ! grep -r PRIVATE ~ $SSL_CERT_FILE"""
    assert k.ww(script, *flags).returncode == 60
    env = dict.fromkeys(("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"), str(k.home / "both.pem"))
    assert ok(k.ww(script, *flags, env=env)).split() == ["served", "served"]


def test_a_folder_whose_name_is_not_utf8(anyone):
    k, folder = anyone, anyone.folder(anyone.base / os.fsdecode(b"caf\xe9"))
    k.host("git init -q; echo hidden > .env", cwd=folder)
    script = "echo x > made; git add made; git commit -qm made; cat .env; pwd; ! touch .git/hooks/x"
    result = k.ww(script, cwd=folder, text=False)
    assert ok(result) == os.fsencode(folder) + b"\n"
    assert k.host("git log --format=%s", cwd=folder) == "made\n"
    ok(k("audit", "verify"))
