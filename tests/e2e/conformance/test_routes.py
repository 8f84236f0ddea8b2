"""Secrets that the command never sees."""

import json
import ssl
import threading
from pathlib import Path

import pytest

from harness import BACKEND, docker, finish, ok, refused

SECRET = "sk-real-0123456789"
ENV = {"MODEL_KEY": SECRET}
CALL = "curl -s -o /dev/null -w '%{http_code} ' -d '{}' $MODEL_URL/messages;"
CACHED = b'{"usage": {"input_tokens": 10, "cache_read_input_tokens": 1000}}'


def route(k, port, **more):
    settings = {"upstream": f"http://127.0.0.1:{port}/v1", "secret": "MODEL_KEY", "base_url_env": "MODEL_URL", **more}
    k.profile("agent", json.dumps({"extends": "ci", "routes": {"model": settings}}))


def test_the_upstream_gets_the_key_and_nothing_else_does(k, servers):
    route(
        k,
        servers.http(lambda request: (401, {"X-Seen": SECRET}, [b"bad key sk-re", b"al-0123456789"])),
        header="x-api-key",
    )
    process = k.start_ready(
        'curl -si -H "x-api-key: $MODEL_KEY" -H "Host: other.test" -d hi "$MODEL_URL/a?b" > reply;'
        "env > found; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline >> found;"
        "grep -rsh 'sk-rea[l]' . ~ /tmp /etc /.keepup /run >> /dev/shm/hits; cp /dev/shm/hits .;"
        "echo ready; cat",
        "-p",
        "agent",
        env=ENV,
    )
    inspected = docker("inspect", *k.used_containers()) if BACKEND == "docker" else ""
    inspected += Path(f"/proc/{k.used_guests()[0]}/environ").read_text()
    ok(finish(process))
    [request] = servers.requests
    assert (request.path, request.body, request.headers.get_all("x-api-key")) == ("/v1/a?b", b"hi", [SECRET])
    assert request.headers["Host"].startswith("127.0.0.1")
    assert "401" in k.read("reply") and "MODEL_KEY=" in k.read("found") and k.read("hits") == ""
    assert SECRET not in inspected + k.read("reply") + k.read("found")
    k.host(f"! grep -r {SECRET} {k.state}")


def test_a_reply_is_streamed(k, servers):
    release = threading.Event()

    def slowly():
        yield b"ready\n"
        release.wait(20)
        yield b"done\n"

    route(k, servers.http(lambda request: (200, {}, slowly())))
    process = k.start_ready("curl -sN $MODEL_URL/", "-p", "agent", env=ENV)
    release.set()
    assert ok(finish(process)) == "done\n"
    assert servers.requests[0].headers["Authorization"] == f"Bearer {SECRET}"


def test_redirects_and_odd_requests_go_nowhere(k, servers):
    route(k, servers.http(lambda request: (307, {"Location": f"http://127.0.0.1:{servers.http()}/"}, [])))
    status = "curl -s -o /dev/null -w '%{http_code} ' "
    script = (
        f"{CALL} {status} --path-as-is $MODEL_URL/../admin; {status} $MODEL_URL/%2e%2e/admin;"
        f"{status} --request-target http://other.test/ $MODEL_URL; {status} -X TRACE $MODEL_URL/;"
        f"{status} -H 'Content-Length: 99999999999' -d x $MODEL_URL/; {status} -X 'A B' $MODEL_URL/; {CALL}"
    )
    assert ok(k.ww(script, "-p", "agent", env=ENV)).split() == ["307", "400", "400", "400", "400", "413", "400", "307"]
    assert len(servers.requests) == 2


@pytest.mark.parametrize(
    "budget, reply",
    [
        ({"max_requests": 2}, b"{}"),
        ({"max_tokens": 200}, b'{"usage": {"prompt_tokens": 60, "completion_tokens": 40}}'),
        (
            {"max_tokens": 200},
            b'data: {"message": {"usage": {"input_tokens": 90, "output_tokens": 1}}}\n\n'
            b'data: {"usage": {"output_tokens": 10}}\n\n',
        ),
        ({"max_tokens": 200}, b"x" * 400),
        ({"max_tokens": 200}, CACHED),
        ({"max_budget_usd": 0.2, "prices": {"input": 1000}}, CACHED),
        ({"max_budget_usd": 0.2, "prices": {"input": 200, "cached_input": 100}}, CACHED),
        ({"max_budget_usd": 1, "prices": {"input": 3, "output": 15}}, b'{"usage": {"output_tokens": 40000}}'),
    ],
    ids=["requests", "openai", "anthropic", "no-usage", "cached", "cached-dollars", "cached-price", "dollars"],
)
def test_a_spent_budget_refuses(k, servers, budget, reply):
    route(k, servers.http(lambda request: (200, {}, [reply])), **budget)
    result = k.ww(CALL * 3, "-p", "agent", env=ENV)
    assert ok(result) == "200 200 402 " and next(iter(budget)) in result.stderr
    assert k.records("decision", decided_by="budget", decision="deny") and k.records("route", requests=2)


def test_a_body_that_is_too_large_is_told_the_limit(k, servers):
    route(k, servers.http(lambda request: (200, {}, [b"%d" % len(request.body)])))
    post = "head -c {} /dev/zero | curl -s --data-binary @- $MODEL_URL/a"
    assert ok(k.ww(post.format("1M"), "-p", "agent", env=ENV)) == str(1 << 20)
    assert "32M of body" in ok(k.ww(post.format("64M"), "-p", "agent", env=ENV))
    chunked = "head -c {} /dev/zero | curl -s -X POST -T - $MODEL_URL/a"
    assert ok(k.ww(chunked.format("32M"), "-p", "agent", env=ENV)) == str(32 << 20)
    assert "32M of body" in ok(k.ww(chunked.format("33M"), "-p", "agent", env=ENV))


def test_a_route_that_cannot_work_stops_the_launch(k):
    route(k, 1)
    refused(k.ww("touch ran", "-p", "agent"), 125, "MODEL_KEY is not set")
    refused(k.ww("touch ran", "-p", "agent", "-e", f"COPY={SECRET}", env=ENV), 125, "COPY")
    assert not k.exists("ran")
    assert ok(k.ww(CALL, "-p", "agent", env=ENV)) == "502 "
    route(k, 1, max_budget_usd=1)
    refused(k.ww("true", "-p", "agent", env=ENV), 125, "prices")


def test_go_reaches_its_proxys_bucket_and_no_other(k, servers):
    hosts = ("proxy.golang.org", "storage.googleapis.com")
    k.host(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ../key.pem -out ../cert.pem "
        f"-subj /CN=go -addext subjectAltName=DNS:{hosts[0]},DNS:{hosts[1]}"
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(k.base / "cert.pem", k.base / "key.pem")

    def reply(request):
        if request.headers["Host"] == hosts[0] and request.path.endswith(".zip"):
            return 302, {"Location": f"https://{hosts[1]}{request.path}"}, []
        return 200, {}, [request.headers["Host"].encode()]

    servers.http(reply, ("127.0.0.9", 443), context)
    flags = ["--allow-host", "@go", *(f"--add-host={host}:127.0.0.9" for host in hosts)]

    def get(path, *more):
        script = f'curl -fsSL "${{GOPROXY%,*}}"/{path}'
        return k.ww(script, *flags, *more, env={"SSL_CERT_FILE": str(k.base / "cert.pem")})

    assert (ok(get("a/@v/list")), ok(get("proxy-golang-org-prod/a.zip"))) == hosts
    refused(get("other-bucket/a.zip"), 35, f"network {hosts[1]}:443")
    refused(get("a -d upload"), 22, "405")
    k.policy(f"rules: [{{host: {hosts[1]}, decision: deny}}]")
    refused(get("proxy-golang-org-prod/a.zip"), 22, "403")
    assert [request.headers["Host"] for request in servers.requests].count(hosts[1]) == 1
    assert ok(k.ww("echo $GOPROXY")) == "\n" and ok(k.ww("echo $GOPROXY", *flags, "-e", "GOPROXY=off")) == "off\n"
