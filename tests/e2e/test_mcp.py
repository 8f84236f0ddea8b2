"""`keepup mcp`, through the protocol's own SDK."""

import json

import pytest

from clients import CLIENTS
from harness import PIPE, eventually, ok, processes_with

# Turns each line on stdin into a call of the SDK's client, and prints the result or the error.
BRIDGE = """
import {Client} from '@modelcontextprotocol/sdk/client/index.js';
import {StdioClientTransport} from '@modelcontextprotocol/sdk/client/stdio.js';
import {createInterface} from 'node:readline';
const [cwd, command, ...args] = process.argv.slice(1);
const client = new Client({name: 'test', version: '1'});
await client.connect(new StdioClientTransport({command, args, cwd, env: process.env}));
for await (const line of createInterface({input: process.stdin})) {
  const [method, value, timeout] = JSON.parse(line);
  const call = method == 'callTool' ? client.callTool(value, undefined, {timeout}) : client[method]();
  console.log(JSON.stringify(await call.catch(error => ({code: error.code}))));
}
await client.close();
"""


class Mcp:
    def __init__(self, k, *flags):
        self.process = k.spawn(
            ["node", "--input-type=module", "-e", BRIDGE, k.workspace, k.program, "mcp", *flags],
            cwd=CLIENTS,
            stdin=PIPE,
        )

    def send(self, method, value=None, timeout=30000):
        print(json.dumps([method, value, timeout]), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def call(self, tool, **arguments):
        return self.send("callTool", {"name": tool, "arguments": arguments})

    def __call__(self, tool, **arguments):
        return self.call(tool, **arguments)["structuredContent"]


def test_a_command_can_be_undone(root):
    assert Mcp(root)("run_command", command="touch made")["changes"] == 1
    ok(root("undo"))
    assert not root.exists("made")
    root.profile("staged", "extends: workspace-write\nstage: true\n")
    assert "in a stage until" in Mcp(root, "-p", "staged")("run_command", command="touch made")["notes"][-1]


def test_commands_run_in_the_sandbox(root):
    mcp = Mcp(root, "-p", "locked-down")
    assert {tool["name"] for tool in mcp.send("listTools")["tools"]} == {
        "run_command",
        "sandbox_status",
        "request_access",
    }
    root.write("sub/file")
    done = mcp("run_command", command="cat - file; echo oops >&2; exit 3", stdin="in\n", cwd="sub")
    assert (done["status"], done["stdout"], done["stderr"]) == (3, "in\ncontent\n", "oops\n")
    denied = mcp.call("run_command", command=["touch", "made"])
    assert denied["isError"] and "denied" in denied["structuredContent"]["notes"][0] and not root.exists("made")
    assert mcp("run_command", command="sleep 30", timeout="200ms")["status"] == 124
    assert "left out" in mcp("run_command", command="seq 1000000")["stdout"]
    assert mcp("sandbox_status")["mode"] == "read-only"


def test_the_agent_can_ask_but_not_answer_or_widen(root, servers):
    target = f"files.test:{servers.http()}"
    mcp = Mcp(root, "--add-host", "files.test:127.0.0.1")
    assert mcp("request_access", kind="network", target=target, reason="for the docs")["status"] == "pending"
    [request] = root.pending()
    assert request["note"] == "for the docs" and mcp("sandbox_status")["pending"] == [request["id"]]
    assert mcp("run_command", command=f"{root.program} approvals resolve {request['short_id']} --allow")["status"] != 0
    assert mcp.call("resolve_approval", id=request["id"]) == {"code": -32602}
    for wider in ({"profile": "full-access"}, {"sandbox": "full-access"}, {"cwd": "/"}, {"cwd": "../home"}):
        assert mcp.call("run_command", command="touch ran", **wider)["isError"]
    assert mcp.call("request_access", kind="escalation", target="sandbox:full-access")["isError"]
    assert not root.exists("ran") and mcp("run_command", command=f"curl -sf {target}")["status"] != 0
    root.resolve("--allow")
    assert mcp("request_access", kind="network", target=target)["status"] == "allowed"
    assert mcp("run_command", command=f"curl -s {target}")["stdout"] == "served\n"


def test_a_cancelled_call_ends_its_command(root):
    mcp = Mcp(root)
    call = {"name": "run_command", "arguments": {"command": "touch began; exec sleep 7341"}}
    assert mcp.send("callTool", call, 3000) == {"code": -32001} and root.exists("began")
    eventually(lambda: not processes_with("^sleep 7341"))
    assert mcp.send("ping") == {}


@pytest.mark.parametrize("leave", ["close", "kill"])
def test_a_client_that_leaves_cancels_its_command(k, leave):
    server = k.start("mcp", stdin=PIPE)
    call = {"name": "run_command", "arguments": {"command": "exec sleep 7342"}}
    print(
        json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}), file=server.stdin, flush=True
    )
    eventually(lambda: processes_with("^sleep 7342"))
    server.stdin.close() if leave == "close" else server.kill()
    eventually(lambda: not processes_with("^sleep 7342"))


def test_bad_messages_get_errors_and_the_server_lives_on(k):
    lines = [
        "{",
        "[" * 5000,
        "x" * 5_000_000,
        "[]",
        '{"id": 1, "method": "ping"}',
        '{"jsonrpc": "2.0", "id": 2, "method": "nothing"}',
        '{"jsonrpc": "2.0", "id": 3, "method": "ping"}',
    ]
    replies = [json.loads(line) for line in ok(k("mcp", input="\r\n".join(lines))).splitlines()]
    assert [reply["error"]["code"] for reply in replies[:-1]] == [-32700, -32700, -32600, -32600, -32600, -32601]
    assert replies[-1] == {"jsonrpc": "2.0", "id": 3, "result": {}}


MODERN = """
import {Client} from '@modelcontextprotocol/client';
import {StdioClientTransport} from '@modelcontextprotocol/client/stdio';
const [cwd, command] = process.argv.slice(1);
const client = new Client({name: 'test', version: '1'}, {versionNegotiation: {mode: {pin: '2026-07-28'}}});
await client.connect(new StdioClientTransport({command, args: ['mcp'], cwd}));
const run = command => client.callTool({name: 'run_command', arguments: {command}});
console.log(JSON.stringify([await client.listTools(), await run('echo hi'), await run('touch made')]));
await client.close();
"""


def test_the_newest_revision_from_a_client_that_strips_the_environment(root):
    elsewhere = {"XDG_CONFIG_HOME": str(root.base / "config"), "XDG_STATE_HOME": str(root.base / "state")}
    root.write("../config/keepup/policy.yaml", "rules: [{command: touch, decision: deny}]")
    try:
        argv = ["node", "--input-type=module", "-e", MODERN, root.workspace, root.program]
        listed, allowed, denied = json.loads(ok(root.complete(argv, cwd=CLIENTS, env=elsewhere)))
        assert len(listed["tools"]) == 3 and allowed["structuredContent"]["stdout"] == "hi\n"
        assert denied["isError"] and not root.exists("made")
        assert "touch" in ok(root("audit", "show", env=elsewhere)) and not root.records()
    finally:
        root("daemon", "stop", env=elsewhere)


def test_a_request_with_no_handshake_names_its_version(k):
    def ask(method, version):
        meta = {"io.modelcontextprotocol/protocolVersion": version}
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"_meta": meta}}
        return json.loads(ok(k("mcp", input=json.dumps(request))))

    for method in ("server/discover", "tools/list"):
        result = ask(method, "2026-07-28")["result"]
        assert (result["resultType"], result["cacheScope"]) == ("complete", "private") and result["ttlMs"] > 0
    error = ask("tools/list", "2099-01-01")["error"]
    assert error["code"] == -32022 and error["data"]["supported"][:2] == ["2026-07-28", "2025-11-25"]


def test_another_projects_sandbox_is_refused(root):
    ok(root("up", "dev", cwd=root.folder(root.base / "second")))
    mcp = Mcp(root, "--name", "dev")
    assert mcp.call("run_command", command="touch ran")["isError"] and not root.exists("../second/ran")
    ok(root("up", "dev"))
    assert mcp("run_command", command="pwd")["stdout"] == f"{root.workspace}\n"
