"""Services from images, and from Compose files."""

import json
from pathlib import Path

import pytest

from harness import docker, eventually, finish, list_containers, ok, refused
from images import POSTGRES_BIN

PSQL = f"PGPASSWORD=test {POSTGRES_BIN}/psql -qAt -v ON_ERROR_STOP=1 -U postgres"


def profile(k, base="locked-down", **keys):
    k.profile("p", json.dumps({"extends": base, **keys}))


@pytest.fixture
def nothing_is_left():
    """Tells whether the engine has only the services' containers and the volumes that it had before the test."""

    def look():
        return {*list_containers(label=["keepup.service"]), *docker("volume", "ls", "-q").split()}

    before = look()
    return lambda: look() <= before


def test_two_runs_at_once_each_have_their_own_database(k, postgres, nothing_is_left):
    profile(k, services={"db": {"image": postgres, "env": {"POSTGRES_PASSWORD": "test"}, "ports": [5432]}})
    script = f"{PSQL} -h db -c 'create table t (n int); insert into t values (1)'; {PSQL} -h localhost -c 'table t'"
    runs = [k.start("run", "-p", "p", "--", "sh", "-ec", script) for _ in range(2)]
    assert [ok(finish(run)) for run in runs] == ["1\n", "1\n"]
    eventually(nothing_is_left)
    image_id = docker("inspect", "-f", "{{.Id}}", postgres).strip()
    described = [record["sandbox"] for record in k.records("service", service="db")]
    assert [(one["image"], one["image_id"]) for one in described] == [(postgres, image_id)] * 2
    assert "database system is ready" in ok(k("logs", "db"))
    learned = k.json("profile", "learn", "last")
    assert "image" not in learned["profile"] and "left out: the service db" in learned["notes"]


def test_each_has_limits_and_only_what_its_image_needs_and_goes_after_a_kill(anyone, postgres, redis, nothing_is_left):
    k = anyone
    services = {
        "db": {"image": postgres, "command": "postgres -c max_connections=11", "env": {"POSTGRES_PASSWORD": "test"}},
        "cache": {"image": redis},
        "look": {
            "image": postgres,
            "entrypoint": ["sh", "-c"],
            "command": [f"ls {k.workspace}; ip link set lo down; id"],
        },
    }
    profile(k, "workspace-write", services=services, limits={"memory": "512M", "pids": 99})
    ok(k("up", "dev", "-p", "p"))
    assert (
        ok(k("exec", "dev", "--", "sh", "-c", f"{PSQL} -h db -c 'show max_connections'; redis-cli ping"))
        == "11\nPONG\n"
    )
    assert all(text in ok(k("logs", "dev", "look")) for text in ("No such file", "not permitted", "uid=0"))
    # CHOWN, DAC_OVERRIDE, FOWNER, KILL, SETGID, SETUID and NET_BIND_SERVICE, for the image that starts as root.
    for name, capabilities in (("db", sum(1 << bit for bit in (0, 1, 3, 5, 6, 7, 10))), ("cache", 0)):
        [record] = k.records("service", service=name)
        [container] = json.loads(docker("inspect", record["sandbox"]["container_id"]))
        host, status = container["HostConfig"], Path(f"/proc/{container['State']['Pid']}/status").read_text()
        assert (host["Memory"], host["PidsLimit"], host["Privileged"]) == (512 << 20, 99, False)
        assert f"CapBnd:\t{capabilities:016x}\n" in status and "NoNewPrivs:\t1" in status and not host["PortBindings"]
    assert not nothing_is_left()
    k.kill_daemon()
    eventually(nothing_is_left)


def test_what_goes_wrong_is_named(k, postgres, redis, nothing_is_left):
    profile(k, services={"db": {"image": postgres}, "cache": {"image": redis}})
    refused(k.ww("true", "-p", "p"), 125, "the service 'db' exited", "POSTGRES_PASSWORD: is not set")
    refused(k.ww("true", "-p", "p", "--backend", "process"), 125, "the service 'cache' has an image")
    profile(k, services={"db": {"image": "localhost:1/absent"}})
    refused(k.ww("true", "-p", "p"), 125, "the service 'db'", "p.yaml:1", "no image 'localhost:1/absent'")
    profile(k, services={"cache": {"image": redis, "ready": ["absent"]}})
    refused(k.ww("true", "-p", "p"), 125, "cannot be checked with absent")
    profile(k, services={"cache": {"image": redis}})
    k.policy('rules: [{escalation: "image:redis*", decision: deny}]')
    refused(k.ww("true", "-p", "p"), 77, "image:redis:test")
    k.policy("")
    run = k.start_ready("echo ready; sleep 60", "-p", "p")
    docker("kill", k.records("service")[-1]["sandbox"]["container_id"])
    refused(finish(run), 125, "the service 'cache' ended", "Ready to accept connections")
    eventually(nothing_is_left)


def test_its_connections_meet_the_gate_on_any_network(k, redis, servers):
    port = servers.http()
    fetch = f"wget -qO- http://yes.test:{port}/; wget -qO- http://no.test:{port}/; exec redis-server"
    network = {"allowed_domains": [f"yes.test:{port}"], "hosts": {"yes.test": "127.0.0.1", "no.test": "127.0.0.1"}}
    profile(k, "ci", services={"cache": {"image": redis, "command": fetch, "ports": [6379]}}, network=network)
    refused(k.ww("true", "-p", "p"), 0, f"denied network no.test:{port}")
    assert "served" in ok(k("logs", "cache")) and len(servers.requests) == 1
    profile(k, "ci", services={"cache": {"image": redis}})
    assert ok(k.ww("redis-cli -h cache ping", "-p", "p", "--network", "open")) == "PONG\n"


COMPOSE = """
x-common: &common {restart: always}
services:
  app: {build: ., env_file: absent, depends_on: [db]}
  db:
    <<: [*common]
    image: ${DB_IMAGE:-postgres:test}
    privileged: true
    env_file: db.env
    environment: [POSTGRES_PASSWORD=$DB_PASSWORD]
    ports: ["127.0.0.1:15432:5432"]
    volumes: ["./sql:/docker-entrypoint-initdb.d:ro", "./data:/var/lib/postgresql/data", "/etc:/host", "named:/x"]
    healthcheck: {test: [CMD-SHELL, "pg_isready -d $$PGDATABASE"], interval: 10s, retries: 5}
  seed:
    image: postgres:test
    command: sh -c 'sleep 0.2; ls -A /sql; touch /sql/a; psql -h db -c "insert into t values (2)"'
    environment: {PGPASSWORD: "${DB_PASSWORD:?}", PGUSER: postgres}
    volumes: [{type: bind, source: ./sql, target: /sql}]
    depends_on: {db: {condition: service_healthy}}
  cache:
    image: redis:test
    container_name: store
    depends_on: {seed: {condition: service_completed_successfully}}
  debug: {image: absent, env_file: absent, profiles: [debug]}
volumes: {named: }
"""


def test_a_compose_file_as_people_write_it(k, postgres, redis):
    k.write("compose.yaml", COMPOSE)
    k.write("sql/first.sql", "create table t (n int); insert into t values (1);").chmod(0o600)
    k.write("sql/secret")
    k.write("db.env", "PGDATABASE=postgres\nPGUSER=postgres\n")
    k.write(".env", "DB_PASSWORD=test\n")
    k.folder("data")
    profile(k, "read-only", compose="compose.yaml", hide=["sql/secret"])
    refused(k.ww("true", "-p", "p"), 75, "service:db", "env:DB_PASSWORD", "image:postgres:test")
    flags = k.trust("-p", "p")
    result = k.ww(f"{PSQL} -h localhost -p 15432 -c 'table t'; redis-cli -h store ping", *flags)
    assert ok(result) == "1\n2\nPONG\n" and not list((k.workspace / "data").iterdir())
    for what in ("compose.yaml:4:3: the service 'app'", "compose.yaml:8:5: privileged", "the volume /etc:/host"):
        assert f"{what} is not applied" in result.stderr
    assert ok(k("logs", "seed")).startswith("first.sql\ntouch: /sql/a: Read-only file system\n")
    # A variable can choose an image, so a .env that a sandbox has written is asked about.
    k.write(".env", "DB_PASSWORD=test\nDB_IMAGE=redis:test\n")
    refused(k.ww("true", *flags), 75, ".env")


def test_a_service_is_given_no_file_from_outside_the_workspace(k, redis):
    k.write("compose.yaml", f"services: {{cache: {{image: '{redis}', volumes: ['./conf:/conf:ro']}}}}")
    profile(k, "workspace-write", compose="compose.yaml")
    flags = k.trust("-p", "p")
    k.write("conf/a")
    ok(k.ww(f"rm -r conf; ln -s {k.home} conf", *flags))
    refused(k.ww("true", *flags), 125, "conf is hidden, or leads out of the workspace")


def test_init_notices_both_kinds_of_file(k, redis):
    k.write("docker-compose.yml", f"services: {{cache: {{image: '{redis}'}}}}")
    k.write(".devcontainer/node/devcontainer.json", json.dumps({"image": redis}))
    said = ok(k("init"))
    assert "found docker-compose.yml" in said and "--devcontainer" in said
    ok(k.ww("true"))
    written = k.read(".keepup/profiles/project.yaml")
    k.write(".keepup/profiles/project.yaml", written.replace("# compose", "compose").replace("# devc", "devc"))
    assert ok(k.ww("redis-cli -h cache ping; ls /usr/bin", *k.trust())) == "PONG\nredis-cli\nredis-server\n"
