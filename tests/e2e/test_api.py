"""`keepup serve`. Every reply is checked against the OpenAPI file."""

import base64
import http.client
import json
import re
import socket
import stat
from urllib.parse import quote

import jsonschema
import pytest

from clients import node, validate_events
from harness import ROOT, eventually, finish, ok, processes_with, refused

OPENAPI = json.loads((ROOT / "docs/openapi.json").read_text())
TOKEN = "a-token-of-some-length"


def conforms(value, method, path, status):
    [operation] = [
        item[method.lower()]
        for pattern, item in OPENAPI["paths"].items()
        if re.fullmatch(re.sub(r"{\w+}", "[^/]+", pattern), path.split("?")[0])
    ]
    reply = operation["responses"][str(status)] if status < 400 else OPENAPI["components"]["responses"]["Error"]
    [content] = reply["content"].values()
    jsonschema.validate(value, {**content["schema"], "components": OPENAPI["components"]})
    return value


class Api:
    def __init__(self, k, *flags, **options):
        self.process = k.start("serve", *flags, **options)
        self.address = self.process.stderr.readline().split()[-1]

    def connect(self):
        if self.address.startswith("http"):
            return socket.create_connection(("127.0.0.1", int(self.address.split(":")[-1])), 30)
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(30)
        connection.connect(self.address)
        return connection

    def open(self, method, path, body=None, headers={}):
        connection = http.client.HTTPConnection(self.address[7:] if self.address.startswith("http") else "localhost")
        connection.sock = self.connect()
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        return connection.getresponse()

    def __call__(self, method, path, body=None, status=200, **options):
        reply = self.open(method, path, body, **options)
        value = json.load(reply)
        assert reply.status == status, value
        return conforms(value, method, path, status)

    def exec(self, command, **more):
        with self.open("POST", "/v1/sandboxes/box/exec", {"command": command, **more}) as reply:
            for line in reply:
                yield conforms(json.loads(line), "POST", "/v1/sandboxes/box/exec", reply.status)


def next_event(stream):
    line = next(line for line in stream if line.startswith(b"data: "))
    return conforms(json.loads(line[6:]), "GET", "/v1/events", 200)


@pytest.fixture
def api(root):
    return Api(root)


def test_the_description_is_valid_openapi(api):
    node(
        "import parser from '@apidevtools/swagger-parser'; await parser.validate(value);",
        api("GET", "/v1/openapi.json"),
    )


def test_a_sandbox_from_creation_to_destruction(root, api):
    box = api("POST", "/v1/sandboxes", {"name": "box", "profile": "ci", "env": {"A": "1"}}, 201)
    assert box["profile"] == "ci" and api("GET", "/v1/sandboxes") == [box]
    api("POST", "/v1/sandboxes", {"name": "box"}, 409)
    events = list(api.exec("cat; echo $A$B; printf '\\377 bin' >&2; exit 4", stdin="é", env={"B": "2"}))
    assert "".join(event["text"] for event in events if event["type"] == "stdout") == "é12\n"
    assert [base64.b64decode(event["base64"]) for event in events if event["type"] == "stderr"] == [b"\xff bin"]
    assert events[-1]["status"] == 4
    records = api("GET", f"/v1/log?run={events[-1]['runId']}")
    assert records[-1]["event"] == "exit" and api("GET", f"/v1/log?after={records[0]['seq']}&limit=1") == [records[1]]
    api("DELETE", "/v1/sandboxes/box")
    api("DELETE", "/v1/sandboxes/box", status=404)
    assert not root.containers()


def test_an_exec_can_be_undone(root, api):
    api("POST", "/v1/sandboxes", {"name": "box"}, 201)
    end = list(api.exec("touch made"))[-1]
    assert end["changes"] == 1
    ok(root("undo", end["runId"]))
    assert not root.exists("made")


def test_output_streams_and_a_cancel_or_a_disconnect_ends_the_command(root, api):
    api("POST", "/v1/sandboxes", {"name": "box"}, 201)
    events = api.exec("echo first; exec sleep 7343")
    cancel = f"/v1/execs/{next(events)['execId']}/cancel"
    assert next(events)["text"] == "first\n"
    api("POST", cancel)
    assert next(events)["status"] == 137
    events = api.exec("echo first; exec sleep 7343")
    assert [next(events)["type"], next(events)["type"]] == ["started", "stdout"]
    events.close()
    eventually(lambda: not processes_with("^sleep 7343"))
    api("POST", cancel, status=404)
    api.process.terminate()
    ok(finish(api.process))
    assert not root.containers()


def test_earlier_answers_count_only_for_ask(root, api):
    root.policy("rules: [{tool: wipe, decision: deny}, {tool: look, decision: allow}]")

    def check(tool, answer=None):
        call = {"tool": tool, "args": {"n": 1}}
        first = api("POST", "/v1/check", call)
        last = (
            first if answer is None else api("POST", "/v1/check", {**call, "approvals": {first["approvalId"]: answer}})
        )
        return last["decision"], last["needsApproval"]

    assert check("deploy") == ("deny", True)
    assert check("deploy", True) == ("allow", False) and check("deploy", False) == ("deny", False)
    assert check("wipe", True) == ("deny", False) and check("look", False) == ("allow", False)
    assert not root.pending() and root.records("decision", decided_by="client", decision="allow")
    asked = api("POST", "/v1/check", {"write": "/etc/motd"})
    api("POST", f"/v1/approvals/{quote(asked['approvalId'], safe='')}/resolve", {"decision": "allow"})
    assert api("POST", "/v1/check", {"write": "/etc/motd"})["decision"] == "allow"


def test_fifty_streams_hear_a_request_and_stall_nothing(api, servers):
    streams = [api.open("GET", "/v1/events") for _ in range(50)]
    api("POST", "/v1/sandboxes", {"name": "box", "settings": {"network.hosts": "files.test:127.0.0.1"}}, 201)
    events = api.exec(f"curl -s files.test:{servers.http()}", wait="30s", threadId="talk")
    asked = next(event for event in events if event["type"] == "CUSTOM")
    assert [next_event(stream) for stream in streams] == [asked] * 50
    validate_events([asked])
    [request] = api("GET", "/v1/approvals")
    assert (asked["name"], asked["threadId"], asked["runId"]) == ("approval-requested", "talk", request["run"])
    api("POST", f"/v1/approvals/{request['short_id']}/resolve", {"decision": "allow", "scope": "run"})
    assert [event["text"] for event in events if event["type"] == "stdout"] == ["served\n"]


def test_run_writes_events_to_a_file(k):
    k.ww("curl -sf one.test || curl -s two.test", "--events", "../events", "--thread", "talk")
    events = [json.loads(line) for line in k.read("../events").splitlines()]
    validate_events(events)
    assert [(event["threadId"], event["value"]["approvalId"]) for event in events] == [
        ("talk", "keepup:network:one.test:80"),
        ("talk", "keepup:network:two.test:80"),
    ]


def test_bad_requests_get_a_4xx_and_the_server_lives_on(api):
    for body in (
        "{",
        "[]",
        "[" * 5000,
        {"tol": "x"},
        {"tool": 1},
        {},
        {"tool": "a", "host": "b"},
        {"host": "a b"},
        {"tool": "a", "approvals": {"id": "yes"}},
        {"command": ["a\0"]},
        b"\xff",
    ):
        api("POST", "/v1/check", body, 400)
    api("POST", "/v1/check", "x" * 5_000_000, 413)
    api("POST", "/v1/check", iter([b"x" * 1_000_000] * 5), 413)
    api("POST", "/v1/sandboxes", {"profile": "nothing"}, 400)
    assert api("POST", "/v1/sandboxes", {"profile": "full-access"}, 403)["needsApproval"]
    api("POST", "/v1/sandboxes/gone/exec", {"command": "true"}, 404)
    api("POST", "/v1/approvals/nothing/resolve", {"decision": "allow"}, 404)
    api("GET", "/v1/log?limit=many", status=400)
    assert (api.open("GET", "/v2").status, api.open("PUT", "/v1/log").status) == (404, 405)
    for garbage in (b"\0\1\2\r\n\r\n", b"GET /v1/log HTTP/1.1\r\n" + b"A: b\r\n" * 50000 + b"\r\n"):
        with api.connect() as connection:
            connection.sendall(garbage)
            assert connection.recv(10) == b"HTTP/1.1 4"
    assert api("POST", "/v1/check", {"command": "true"})["decision"] == "allow"


def test_a_reply_is_whole_and_plain_whatever_the_client_asks(api):
    assert api("GET", "/v1/approvals", headers={"Range": "bytes=0-0", "Accept-Encoding": "gzip, br"}) == []
    with api.connect() as connection:
        connection.sendall(b"GET /v1/approvals HTTP/1.1\r\n\r\n")
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile("rb").read().endswith(b"\r\n\r\n[]\n")


def test_a_server_leaves_no_other_way_in(root):
    temporary = root.folder(root.base / "temporary")
    api = Api(root, env={"TMPDIR": str(temporary)})
    assert api("GET", "/v1/approvals") == [] and not list(temporary.iterdir())
    assert f"pid={api.process.pid}," not in root.host("ss -Hltnp")


def test_the_socket_is_for_its_owner_and_not_for_a_sandbox(k):
    api = Api(k, "--socket", "api.sock")
    assert stat.S_IMODE((k.workspace / "api.sock").stat().st_mode) == 0o600
    api("GET", "/v1/approvals", status=403)
    call = "curl -sf --unix-socket api.sock http://localhost/v1/approvals"
    assert k.host(call) == "[]\n" and k.ww(call).returncode != 0
    refused(k("serve", "--socket", "api.sock"), 125, "in use")


def test_tcp_needs_the_token_and_the_right_host(k):
    refused(k("serve", "--port", "0"), 125, "token")
    api = Api(k, "--port", "0", env={"KEEPUP_API_TOKEN": TOKEN})
    good = {"Authorization": f"Bearer {TOKEN}"}
    assert api.address.startswith("http://127.0.0.1:") and api("GET", "/v1/approvals", headers=good) == []
    api("GET", "/v1/approvals", status=401)
    api("GET", "/v1/approvals", status=401, headers={"Authorization": "Bearer wrong"})
    api("GET", "/v1/approvals", status=403, headers={**good, "Host": "rebound.test"})
    api("GET", "/v1/approvals", status=403, headers={**good, "Origin": "http://page.test"})
