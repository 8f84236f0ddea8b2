"""`profile import`: what it prints is saved and used."""

import json

import pytest

from harness import ok, refused


def imported(k, name, content):
    """Saves the result as the profile `imported`. Gives what was said on stderr."""
    k.write(name, json.dumps(content) if isinstance(content, dict) else content)
    result = k("profile", "import", name)
    k.profile("imported", ok(result))
    return result.stderr


def plan(k):
    return k.json("run", "-p", "imported", "--dry-run")


def verdict(k, *words):
    return k.json("policy", "check", "-p", "imported", *words)["decision"]


@pytest.mark.parametrize("encoding, line_end", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_codex(k, encoding, line_end):
    out = k.folder(k.base / "out")
    text = f"""model = "m1"\nsandbox_mode = "workspace-write"\napproval_policy = "never"\nnotify = ["beep"]
[sandbox_workspace_write]\nwritable_roots = ["{out}"]\nnetwork_access = false
[shell_environment_policy]\ninclude_only = ["APP", "APP_TOKEN"]\nset = {{APP = "1"}}\n"""
    notes = imported(k, "config.toml", text.replace("\n", line_end).encode(encoding))
    assert "notify" in notes and "APP_TOKEN" in notes
    assert [plan(k)[key] for key in ("mode", "approval", "network")] == ["workspace-write", "never", "none"]
    assert ok(k.ww(f"touch {out}/made; echo $APP$APP_TOKEN", "-p", "imported", env={"APP_TOKEN": "x"})) == "1\n"


def test_codex_with_nothing_set_is_read_only(k):
    imported(k, "config.toml", 'approval_policy = "untrusted"\n')
    assert (plan(k)["mode"], plan(k)["network"], verdict(k, "--", "ls")) == ("read-only", "none", "ask")


@pytest.mark.parametrize(
    "names",
    [
        ("disallowedTools", "additionalDirectories", "allowedDomains", "excludedCommands"),
        ("disallowed_tools", "additional_directories", "allowed_domains", "excluded_commands"),
    ],
)
def test_agent_sdk_settings_in_either_spelling(k, names):
    tools, folders, domains, excluded = names
    out = k.folder(k.base / "out")
    notes = imported(
        k,
        "settings.json",
        {
            tools: ["WebSearch", "Bash(git push:*)"],
            folders: [str(out)],
            "env": {"APP": "a: b"},
            "cwd": str(k.folder("sub")),
            "sandbox": {"enabled": True, excluded: ["docker"], "network": {domains: ["docs.test"]}},
        },
    )
    assert excluded in notes
    assert ok(k.ww(f"touch {out}/made; echo $APP; basename $PWD", "-p", "imported")) == "a: b\nsub\n"
    assert verdict(k, "--tool", "WebSearch") == verdict(k, "--", "git", "-C", "x", "push") == "deny"
    assert verdict(k, "--host", "docs.test:443") == verdict(k, "--", "git", "pull") == "allow"
    assert verdict(k, "--host", "other.test:443") == "ask"


@pytest.mark.parametrize(
    "settings",
    [
        {"permission_bypass": True},
        {"permissionMode": "bypassPermissions"},
        {"permissions": {"defaultMode": "bypassPermissions"}, "sandbox": {"enabled": False}},
    ],
)
def test_skipping_prompts_keeps_the_fence(k, settings):
    imported(k, "settings.json", settings)
    assert (plan(k)["mode"], plan(k)["approval"]) == ("workspace-write", "never")
    assert k.ww(f"touch inside {k.home}/outside; touch {k.folder(k.base / 'out')}/a", "-p", "imported").returncode == 1
    assert k.exists("inside") and not k.exists(k.home / "outside") and not k.pending()


def test_sandbox_runtime(k):
    k.write("private/key")
    k.write("locked")
    notes = imported(
        k,
        "srt.json",
        {
            "network": {
                "allowedDomains": ["*.docs.test"],
                "deniedDomains": ["bad.docs.test"],
                "allowLocalBinding": True,
            },
            "filesystem": {"allowWrite": ["."], "denyWrite": ["locked"], "denyRead": ["private"]},
        },
    )
    assert "allowLocalBinding" in notes
    ok(k.ww("touch made; ! cat private/key; ! rm locked", "-p", "imported"))
    assert k.exists("made") and k.exists("locked")
    assert (verdict(k, "--host", "a.docs.test:443"), verdict(k, "--host", "bad.docs.test:443")) == ("allow", "deny")


def test_claude_codes_paths_hold_where_it_would_find_them(k):
    for name in ("sub/.env", "sub/deep/a.pem", "sub/secrets/a", "top/a", "sub/top/a", "only", "sub/only"):
        k.write(name)
    deny = ["Read(.env)", "Read(*.p[e]m)", "Read(secrets/**)", "Read(/top/**)", "Read(./only)"]
    settings = {"sandbox": {"enabled": True}, "permissions": {"deny": deny, "additionalDirectories": ["../gone", "~"]}}
    notes = imported(k, ".claude/settings.json", settings)
    assert "../gone: it does not exist" in notes and "the home folder" in notes
    assert ok(k.ww("touch made; grep -rl content * | sort", "-p", "imported")) == "sub/only\nsub/top/a\n"
    k.write(k.home / ".claude/private/a")
    imported(k, k.home / ".claude/settings.json", {"permissions": {"deny": ["Read(/private)"]}})
    assert str(k.home / ".claude/private") in k.read(k.config / "profiles/imported.yaml")


def test_a_write_restriction_that_no_mount_can_hold_leaves_the_other_writes(k):
    k.repository()
    k.write("sub/a.lock")
    deny = ["Edit(*.lock)", "Edit(./absent)", "Edit(~/.ssh/**)"]
    assert "slower" in imported(k, "settings.json", {"sandbox": {"enabled": True}, "permissions": {"deny": deny}})
    ok(k.ww("mkdir new; echo x > new/a; mv new/a b", "-p", "imported"))
    for path in ("sub/a.lock", "new/b.lock", "absent", ".git/hooks/pre-commit", ".envrc"):
        assert k.ww(f"echo x > {path} || mv b {path}", "-p", "imported").returncode != 0
    assert k.read("sub/a.lock") == "content\n" and k.read("b") == "x\n"


def test_a_hidden_home_folder_leaves_the_project_in_it(k):
    k.workspace = k.folder(k.home / "project")
    imported(k, "srt.json", {"filesystem": {"denyRead": ["~/"], "allowRead": ["."], "allowWrite": [".", "/tmp"]}})
    assert ok(k.ww("touch made; git config user.name || echo none", "-p", "imported")) == "none\n"


@pytest.mark.parametrize(
    "head, table",
    [
        ('sandbox_mode = "workspace-write"\nsandbox_workspace_write.network_access = true', "features.network_proxy"),
        ('default_permissions = "a"\npermissions.a.extends = ":workspace"', "permissions.a.network"),
    ],
)
def test_codexs_domains_are_an_allow_list(k, head, table):
    domains = '{"**.a.test" = "allow", "*.b.test" = "allow", "bad.a.test" = "deny"}'
    text = f"{head}\n{table}.enabled = true\n{table}.domains = {domains}\n"
    imported(k, "config.toml", text)
    hosts = ("a.test", "x.a.test", "bad.a.test", "b.test", "x.b.test", "c.test")
    assert [host for host in hosts if verdict(k, "--host", host) != "deny"] == ["a.test", "x.a.test", "x.b.test"]
    ok(k.ww("touch made", "-p", "imported"))
    assert "limited" in imported(k, "config.toml", f'{text}{table}.mode = "limited"')
    assert verdict(k, "--host", "a.test") == "deny"


def test_codexs_named_permissions(k):
    k.write("sub/a.env")
    k.write("docs/a")
    text = """default_permissions = "mine"\n[permissions.mine]\nextends = ":workspace"
[permissions.mine.filesystem]\n":minimal" = "read"\n":workspace_roots" = {"**/*.env" = "deny",\ndocs = "read"\n}\n"""
    imported(k, "config.toml", text)
    assert ok(k.ww("touch made; ! touch docs/b && cat sub/a.env docs/a", "-p", "imported")) == "content\n"


def test_a_tanstack_policy_is_never_wider(k):
    k.write(
        "policy.json",
        json.dumps(
            {
                "commands": {"allow": ["make test", "git *", "cat *.md"], "deny": ["git push*"]},
                "capabilities": {"network": "deny"},
            }
        ),
    )
    result = k("profile", "import", "policy.json")
    k.policy(ok(result))
    assert "cat *.md" in result.stderr
    wanted = {
        "make test": "allow",
        "make test install": "ask",
        "git log": "allow",
        "git push -f": "deny",
        "cat a": "ask",
    }
    assert {line: k.json("policy", "check", "--", *line.split())["decision"] for line in wanted} == wanted
    assert k.json("policy", "check", "--host", "a.test:443")["decision"] == "deny"


@pytest.mark.parametrize(
    "name, content, phrase",
    [
        ("a.toml", 'sandbox_mode = "wide"', "wide"),
        ("a.toml", "\nx = = 1", "a.toml:2"),
        ("a.json", "{,}", "a.json"),
        ("a.json", '{"name": "app"}', "no setting"),
        ("a.json", '{"disallowedTools": [1]}', "disallowedTools"),
        ("a.json", '{"filesystem": {"denyRead": ["{a/b,c}"]}}', "wider"),
        ("a.json", '{"permissions": {"deny": ["Read(**)"]}}', "hides the workspace"),
        ("a.toml", 'default_permissions = "a"\n[permissions.a]\nextends = "a"', "extend themselves"),
    ],
)
def test_what_cannot_be_imported_prints_nothing(k, name, content, phrase):
    k.write(name, content)
    result = k("profile", "import", name)
    refused(result, 125, phrase)
    assert result.stdout == ""
