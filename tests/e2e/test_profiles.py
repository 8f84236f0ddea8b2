"""Layers, trust, the ceiling, and files as people save them."""

import hashlib

import pytest

from harness import ok, refused

BYPASS = "--dangerously-bypass-approvals-and-sandbox"


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_built_in_profiles(k):
    assert [(one["name"], one["sandbox"], one["network"], one["approval"]) for one in k.json("profile", "list")] == [
        ("locked-down", "read-only", "none", "never"),
        ("read-only", "read-only", "gated", "on-request"),
        ("workspace-write", "workspace-write", "gated", "on-request"),
        ("ci", "workspace-write", "gated", "never"),
        ("full-access", "full-access", "open", "on-request"),
    ]


def test_each_value_has_its_origin(k, system):
    (system / "profiles/base.yaml").write_text("extends: ci\nlimits: {pids: 300}\n")
    mine = k.profile("mine", "extends: base\nlimits:\n  memory: 1G\n")
    shown = {one["key"]: one for one in k.json("profile", "show", "mine", "--timeout", "5s")["settings"]}
    assert [shown[key]["layer"] for key in ("sandbox", "limits.pids", "limits.memory", "limits.timeout")] == [
        "built-in",
        "system",
        "user",
        "flag",
    ]
    assert shown["limits.memory"]["origin"] == f"{mine}:3:11"


def test_a_profile_gives_the_command_folder_and_variables(k):
    k.folder("sub")
    k.profile("job", "cwd: sub\ncommand: echo $A $B $CI_X $PWD\nenv: {set: {A: NO, B: 01234}, inherit: [CI_*]}\n")
    k.write(k.config / "config.yaml", "profile: job\n")
    assert ok(k("run", env={"CI_X": "x"})) == f"NO 01234 x {k.workspace}/sub\n"


def test_a_dry_run_creates_nothing(k):
    plan = k.json("run", "--dry-run", "-e", "A=secret-value", "--", "touch", "x", env={"DOCKER_HOST": "unix:///none"})
    assert {"path": str(k.workspace), "access": "rw", "role": "workspace"} in plan["mounts"]
    assert "secret-value" not in str(plan) and not k.exists("x") and not k.state.exists()


@pytest.mark.parametrize(
    "encoding, line_end",
    [
        ("utf-8", "\r\n"),
        ("utf-8", "\r"),
        ("utf-8-sig", "\n"),
        ("utf-16", "\r\n"),
        ("utf-16-be", "\n"),
        ("utf-16-le", "\n"),
    ],
)
def test_encodings_and_line_ends(k, encoding, line_end):
    text = "extends: ci\nenv:\n  set:\n    A: café 🙂\nhide:\nlimits:\n"
    k.profile("saved", text)
    clean = k.json("profile", "show", "saved")
    k.profile("saved", text.replace("\n", line_end).encode(encoding))
    assert k.json("profile", "show", "saved") == clean


CLEAN = """sandbox: read-only
network: {mode: gated, allowed_domains: [a.test]}
watch_writes: false
limits: {memory: 1G}
policy:
  rules:
    - {command: rm, decision: deny}
"""


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("read-only", "'read-only'", None),
        ("read-only", "Read_Only", None),
        ("sandbox", '"sandbox"', None),
        ("false", "No", None),
        ("false", '"FALSE"', None),
        ("1G", "1 GiB", None),
        ("deny", "DENY", None),
        ("[a.test]", "A.Test.", None),
        (": ", ":\t", None),
        ("\n", " \t\n\n", None),
        ("sandbox", "---\n# mine\nsandbox", None),
        ("policy:", "env:\nroutes:\ntools: {}\npolicy:\n  defaults:\n  scripts:", None),
        ("\n  rules", "\n\trules", "tab"),
        ("sandbox", "Sandbox", "'sandbox'"),
        ("watch_writes", "watchWrites", "'watch_writes'"),
        ("read-only", "\u201cread-only\u201d", "quot"),
        ("command: rm", "command: \u201crm\u201d", "quot"),
        ("\n  rules", "\n\u00a0\u00a0rules", "space"),
        ("sandbox: ", "sandbox:", "saved.yaml:"),
        ("[a.test]", "[*.a.test]", "quot"),
        ("limits", "---\nlimits", "document"),
    ],
)
def test_a_file_as_people_save_it_loads_the_same_or_names_the_cause(k, old, new, cause):
    def meaning():
        return [
            k.json("run", "-p", "saved", "--dry-run"),
            *(
                k.json("policy", "check", "-p", "saved", *words)["decision"]
                for words in (["--host", "a.test"], ["--", "rm"])
            ),
        ]

    k.profile("saved", CLEAN)
    clean = meaning()
    k.profile("saved", CLEAN.replace(old, new))
    if cause:
        refused(k("run", "-p", "saved", "--dry-run"), 125, "saved.yaml:", cause)
    else:
        assert meaning() == clean and clean[1:] == ["allow", "deny"]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("#" * 2**21, "larger than"),
        ("a: " + "[" * 5000, "bad.yaml"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25)), "bad.yaml"),
    ],
    ids=["size", "nesting", "aliases"],
)
def test_a_file_over_a_limit_is_refused(k, text, cause):
    k.profile("bad", text)
    refused(k("run", "-p", "bad", "--", "true"), 125, cause)


@pytest.mark.parametrize(
    "text, phrases",
    [
        ("extends: ci\nnetwrok: none\n", ["bad.yaml:2:1", "netwrok", "'network'"]),
        ("limits:\n  memroy: 1G\n", ["bad.yaml:2:3", "'memory'"]),
        ("timeout: 5m\n", ["belongs under 'limits:'"]),
        ("sandbox: read-only\nsandbox: full-access\n", ["bad.yaml:2:1", "repeated"]),
        ("sandbox: readonyl\n", ["readonyl", "read-only"]),
        ("approval: untrusted\n", ["retired", "on-request"]),
        ("approval: on-failure\n", ["retired", "on-request"]),
        ("approval: {netwrok: true}\n", ["'network'"]),
        ("limits: {memory: lots}\n", ["bad.yaml:1:18", "lots", "512M"]),
        ("limits: {timeout: 0}\n", ["too small", "none"]),
        ("extends: bad\n", ["extends itself"]),
        ("extends: read-onl\n", ["bad.yaml:1:10", "'read-only'"]),
        ("network: {allowed_domains: ['https://pypi.org/simple']}\n", ["just the host: pypi.org"]),
        ("network: {allowed_domains: ['@pipy']}\n", ["@pypi"]),
        ("network: {mode: open, denied_domains: [a.test]}\n", ["cannot be enforced"]),
        ("- a\n", ["expected keys"]),
    ],
)
def test_a_bad_profile_is_explained(k, text, phrases):
    k.profile("bad", text)
    refused(k("run", "-p", "bad", "--", "true"), 125, *phrases)
    assert not k.records()


def test_bad_command_lines_are_explained(k):
    refused(k("run", "-p", "lockeddown", "--", "true"), 125, "'locked-down'")
    refused(k("run", "--timout", "5", "--", "true"), 125, "'--timeout'")
    refused(k("run", "--timeout", "soon", "--", "true"), 125, "--timeout", "soon")
    refused(k("run", "--network", "none", "--allow-host", "a.test", "--", "true"), 125, "--network none")
    refused(k("aprovals"), 125, "'approvals'")
    refused(k("profile"), 125, "list, show")
    k.profile("ci", "sandbox: full-access\n")
    refused(k("run", "-p", "ci", "--", "true"), 125, "reserved")
    assert "--allow-host" in ok(k("run", "--help")) and "audit verify" in ok(k("--help"))


def test_a_project_may_tighten_freely(k):
    k.write(".keepup/profiles/tight.yaml", "extends: locked-down\nhide: [keys]\n")
    k.write(".keepup/config.yaml", "profile: tight\n")
    k.write(".keepup/policy.yaml", "rules: [{command: rm, decision: deny}]\n")
    ok(k.ww("! touch made"))
    refused(k("run", "--", "rm", "x"), 77)


@pytest.mark.parametrize(
    "name, text, flags",
    [
        (".keepup/config.yaml", "profile: full-access\n", []),
        (".keepup/profiles/p.yaml", "sandbox: full-access\napproval: never\n", ["-p", "p"]),
        ("any.yaml", "extends: ci\nenv: {inherit: [TOKEN]}\n", ["-p", "any.yaml"]),
        (".keepup/profiles/p.yaml", "extends: ci\nlimits: {memory: none}\n", ["-p", "p"]),
        (".keepup/policy.yaml", "rules: [{host: a.test, decision: allow}]\n", []),
        (".keepup/policy.yaml", "scripts: {a: b}\n", []),
        ("other.yaml", "defaults: {network: allow}\n", ["--policy", "other.yaml"]),
    ],
)
def test_a_widening_from_the_workspace_is_not_obeyed(k, name, text, flags):
    path = k.write(name, text)
    refused(k.ww("touch ran", *flags), 75, name, digest(path))
    refused(k.ww("touch ran", *flags, "-a", "never"), 77, "--trust")
    assert not k.exists("ran") and not k.containers()
    ok(k.ww("touch ran", *flags, "-a", "never", "--trust", digest(path)))


def test_trust_is_for_that_exact_content(k):
    data = k.folder(k.base / "data")
    path = k.write(".keepup/profiles/p.yaml", f"extends: workspace-write\nadditional_directories: [{data}]\n")
    trusted = digest(path)
    refused(k.ww("true", "-p", "p"), 75)
    assert k.resolve("--allow", "--scope", "project")["args"] == [f"mount:rw:{data}"]
    ok(k.ww(f"touch {data}/made", "-p", "p"))
    path.write_text(path.read_text() + "network: open\n")
    refused(k.ww("true", "-p", "p", "--trust", trusted), 75)


def test_a_project_cannot_loosen_the_users_default(k):
    k.write(k.config / "config.yaml", "profile: read-only\n")
    k.write(".keepup/config.yaml", "profile: workspace-write\n")
    refused(k.ww("touch made"), 75, "sandbox:workspace-write")
    ok(k.ww("touch made", "-p", "workspace-write"))


def test_full_access_asks_and_a_typed_widening_does_not(k):
    refused(k.ww("true", "-s", "danger-full-access"), 75, "sandbox:full-access")
    assert k.resolve("--allow")["id"] == "keepup:escalation:sandbox:full-access"
    ok(k.ww("true", "-s", "full-access"))
    data = k.folder(k.base / "data")
    ok(k.ww("true", "--writable", data))
    assert k.records("decision", target=f"mount:rw:{data}", decision="allow")
    k.policy("rules: [{escalation: 'mount:rw:*', decision: deny}]\n")
    refused(k.ww("true", "--writable", data), 77)


def test_nothing_passes_the_ceiling(k, system):
    (system / "config.yaml").write_text("ceiling: {sandbox: workspace-write, network: gated, limits: {memory: 1G}}\n")
    for flags in (["-s", "full-access", "-a", "never"], ["--network", "open"], ["--memory", "2G"], [BYPASS]):
        refused(k.ww("touch ran", *flags), 77, "ceiling")
    assert not k.exists("ran")
    ok(k.ww("touch ran"))
    assert k.records("run")[-1]["sandbox"]["limits"]["memory"] == 1 << 30


def test_the_systems_rules_outrank_the_users(k, system):
    (system / "policy.yaml").write_text("defaults: {tool: deny}\nrules: [{host: a.test, decision: deny}]\n")
    k.policy("defaults: {tool: allow}\nrules: [{host: [a.test, b.test], decision: allow}]\n")
    assert [
        k.json("policy", "check", *subject)["decision"]
        for subject in (["--host", "a.test"], ["--host", "b.test"], ["--tool", "X"])
    ] == ["deny", "allow", "deny"]
    refused(k.ww("true", "--network", "open"), 77, "ceiling")


def test_the_bypass_warns_is_logged_and_can_be_forbidden(k, system):
    result = k.ww("touch ~/made; exit 3", BYPASS, env={"DOCKER_HOST": "unix:///none"})
    refused(result, 3, "warning")
    assert (k.home / "made").exists()
    assert k.records("decision", target="bypass")[0]["sandbox"]["backend"] == "none"
    refused(k.ww("true", BYPASS, "--timeout", "5s"), 125, "--timeout")
    (system / "config.yaml").write_text("ceiling: {bypass: false}\n")
    refused(k.ww("true", BYPASS), 77, "ceiling")
