"""`keepup agent` with the real agents, each talking to a scripted model."""

import json

from agent_day import BROKEN, CHECK, FIXED, KEY, PAGE, Claude, Codex, start_day
from clients import anthropic_model, gemini_model
from harness import finish, ok
from terminal import Terminal


def test_a_day(k, servers, agent):
    fetch = start_day(k, servers)
    k.write("services/api/.env", "TOKEN=deep-down\n")
    k.write(k.home / agent.instructions, "Always keep the ledger balanced.\n")
    k.write(k.home / agent.skills / "bean-count/SKILL.md", "---\nname: bean-count\ndescription: Counts\n---\nCount.\n")
    k.write(k.home / agent.login, '{"token": "the-hosts-login"}')
    agent.fix()
    agent.shell(CHECK, "git commit -qam fixed", fetch)
    agent.shell("cat services/api/.env /proc/[0-9]*/environ; grep -rs -e 'sk-rea[l]' -e 'hosts-logi[n]' ~ /tmp .")
    snapshot = "find ~/.claude ~/.codex ~/.agents ~/.claude.json -printf '%p %C@\\n' 2>/dev/null || true"
    own_files = k.host(snapshot)

    morning = Terminal(k, "agent", agent.name, "-p", "day", "--", *agent.once)
    morning.answer("n")
    assert morning.status() == 0 and morning.raw.count(b"approval needed") == 1
    told = agent.told()
    for text in ("ledger balanced", "bean-count", "$KEEPUP_DENIALS", "tests-42", "keepup denied network docs.test"):
        assert text in told
    assert not [text for text in (KEY, "deep-down", "the-hosts-login", PAGE) if text in told]
    assert KEY in str(servers.requests[-1].headers)
    assert k.read("calc.py") == FIXED and k.host("git log -1 --format=%s") == "fixed\n"

    beside = k.folder(k.base / "beside")
    agent.shell(fetch, fetch, f"touch {beside}/a {beside}/b", "echo later > notes.txt")
    evening = Terminal(k, "agent", agent.name, "-p", "day", "--", *agent.again)
    evening.answer("a")
    assert evening.status() == 0 and evening.raw.count(b"approval needed") == 1
    assert "tests-42" in agent.told() and agent.told().count(PAGE) == 2

    assert [request["kind"] for request in k.json("approvals", "list", "--all")] == ["network", "network", "fileWrite"]
    assert k.host(snapshot) == own_files
    k.host(f"! grep -r {KEY} {k.state} .")
    ok(k("undo"))
    assert not k.exists("notes.txt") and k.read("calc.py") == FIXED
    ok(k("undo"))
    assert k.read("calc.py") == BROKEN


def test_a_prompt_over_the_agents_screen(k, servers, agent):
    agent.shell(start_day(k, servers))
    terminal = Terminal(k, shell="exec bash --norc -i", env={"TERM": "xterm-256color", "PS1": "outside$ "})
    terminal.type(f"keepup agent {agent.name} -p day\r")
    terminal.shows({"claude": "bypass permissions on", "codex": "OpenAI Codex"}[agent.name])
    terminal.settle()
    terminal.type("\x1b[200~pasted line\nand another\x1b[201~")
    terminal.shows("and another")
    terminal.settle()
    terminal.type("\r")
    terminal.shows("approval needed")
    assert "pasted line" not in terminal.text()
    terminal.answer("y")
    terminal.shows("done")
    assert "pasted line" in terminal.text() and "approval needed" not in terminal.text()
    assert "pasted line\\nand another" in agent.told() and PAGE in agent.told()

    terminal.resize(30, 120)
    terminal.type("w" * 100)
    terminal.shows("w" * 100)
    terminal.type("\x1a")
    terminal.expect("Stopped")
    terminal.type("fg\r")
    terminal.settle()
    terminal.type("-back")
    terminal.shows("w" * 100 + "-back")


def test_staged_agents_work_side_by_side(k, servers, installed):
    start_day(k, servers)
    agents = [Claude(k, servers, installed), Codex(k, servers, installed)]
    for agent in agents:
        agent.shell(f"echo done > {agent.name}.txt; ls")
    for process in [k.start("agent", agent.name, "--stage", "--", *agent.once) for agent in agents]:
        assert ok(finish(process)) == "done\n"
    assert not k.exists("claude.txt") and not k.exists("codex.txt")
    for stage in ok(k("complete", "stages")).split():
        ok(k("apply", stage))
    assert k.read("claude.txt") == k.read("codex.txt") == "done\n"


def test_claude_code_as_root(root, servers, installed):
    agent = Claude(root, servers, installed)
    agent.shell("echo $KEEPUP_SANDBOX > where")
    ok(root("agent", "claude", "--", *agent.once))
    assert root.read("where") == "workspace-write\n" and not root.pending()


def test_gemini(k, servers, installed):
    port = servers.http(gemini_model("echo $KEEPUP_SANDBOX $GEMINI_API_KEY > where"))
    env = {
        "PATH": f"{installed}:{k.env['PATH']}",
        "GEMINI_API_KEY": KEY,
        "GOOGLE_GEMINI_BASE_URL": f"http://127.0.0.1:{port}",
    }
    ok(k("agent", "gemini", "--", "-m", "gemini-2.5-flash", "-p", "do the work", env=env))
    assert k.read("where").startswith("workspace-write") and KEY not in k.read("where") and not k.pending()
    assert servers.requests[-1].headers["x-goog-api-key"] == KEY and b"$KEEPUP_DENIALS" in servers.requests[-1].body


def test_opencode(k, servers, installed):
    port = servers.http(anthropic_model([("bash", {"command": "echo $KEEPUP_SANDBOX > where", "description": "look"})]))
    k.write(
        k.home / ".config/opencode/opencode.jsonc", "// mine\n" + json.dumps({"model": "anthropic/claude-sonnet-4-5"})
    )
    # As its first run on the host leaves them.
    k.write(k.home / ".config/opencode/node_modules/@opencode-ai/plugin/package.json", "{}")
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    k.write(k.home / ".config/opencode/package-lock.json", json.dumps(lock))
    env = {
        "PATH": f"{installed}:{k.env['PATH']}",
        "ANTHROPIC_API_KEY": KEY,
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}/v1",
    }
    ok(k("agent", "opencode", "--", "run", "do the work", env=env))
    assert k.read("where") == "workspace-write\n" and not k.pending()
    assert servers.requests[-1].headers["x-api-key"] == KEY and b"$KEEPUP_DENIALS" in servers.requests[-1].body
