"""A secret is taken out before anything is quoted, encoded or stored."""

import pytest

from harness import eventually, ok


def everything_logged(k):
    exports = [ok(k("audit", "export", "--format", name)) for name in ("jsonl", "csv", "markdown", "summary", "github")]
    stored = b"".join(path.read_bytes() for path in k.state.glob("*") if path.is_file())
    return "".join(exports) + ok(k("approvals", "list", "--all", "--json")) + stored.decode("latin-1")


@pytest.mark.parametrize(
    "value", ["swordfish\nsecondline", "swordfish'secondline", 'swordfish" \\secondline', "swordfish\t\x1b|secondline"]
)
def test_an_awkward_secret_is_never_stored(anyone, value):
    anyone.policy("rules: [{command: id, decision: ask}, {tool: '*', decision: deny}]")
    script = 'id "$PASS" || id $PASS || id "--key=$PASS" || sh -c "id \'$PASS\'" || touch "$PASS" || true'
    anyone.write("job", script)
    env = {"PASS": value}
    ok(anyone.ww("sh job", "-p", "read-only", "-e", "PASS", env=env))
    anyone("run", "-e", "PASS", "--", "id", value, env=env)
    anyone("run", "-e", f"PASS={value}", "--", "sh", "-c", f"id {value}")
    logged = everything_logged(anyone)
    assert "swordfish" not in logged and "secondline" not in logged and "[secret:PASS]" in logged


def test_what_an_exec_leaves_running_cannot_log_its_secret(anyone):
    ok(anyone("up", "dev", "-p", "read-only"))
    script = '(until [ -e go ]; do sleep 0.02; done; touch "$PASS") &'
    ok(anyone("exec", "dev", "-e", "PASS=swordfish", "--", "sh", "-c", script))
    anyone.write("go")
    assert eventually(lambda: anyone.records("decision", kind="fileWrite"))[0]["target"].endswith("/[secret:PASS]")
    assert "swordfish" not in everything_logged(anyone)
