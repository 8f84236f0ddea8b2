"""What a set-up that is done adds to a start, and how soon a service is ready beside Docker Compose."""

import json
import time

from rig import BUILD, KEEPUP, Measure, Rig, first_line, interleave, report
from images import import_postgres, import_redis

# 4,000 packages of ten files, with 400 MB in all.
INSTALL = """
import os
for package in range(4000):
    os.makedirs(folder := f"node_modules/p{package}")
    for number in range(10):
        with open(f"{folder}/{number}.js", "wb") as file:
            file.write(os.urandom(10_000))
"""
WRITE = "echo >>node_modules/new || true"


def write_profile(rig: Rig, name: str, **keys: object) -> None:
    (rig.profiles / f"{name}.yaml").write_text(json.dumps(keys))


def setup(rig: Rig) -> None:
    (rig.workspace / "lock").write_text("package\n" * 100_000)
    steps = {"run": [["/usr/bin/python3", "-c", INSTALL]], "inputs": ["lock"]}

    def compare(title: str, base: str, command: str = "true", pause: float = 1) -> None:
        write_profile(rig, "none", extends=base)
        write_profile(rig, "done", extends=base, setup=steps, private_directories=["node_modules"])
        runs = {name: rig.timer(KEEPUP, "run", "-p", name, "--", "sh", "-c", command) for name in ("none", "done")}
        times = interleave(f"{base}, {title}", runs, 20, pause)
        report("with set-up done, of a run with none", times["done"] / times["none"], 1.3)

    for base in ("workspace-write", "ci"):
        compare("with a spare", base)
    compare("with a spare, after a run that wrote there", "ci", WRITE)
    rig.env["CI"] = "true"
    compare("with no spare", "ci")
    compare("with no spare, back to back after a run that wrote there", "ci", WRITE, 0)

    def first(name: str) -> Measure:
        def measure() -> float:
            rig.stop()
            return rig.seconds(KEEPUP, "run", "-p", name, "--", "true")

        return measure

    times = interleave("ci, with no daemon", {name: first(name) for name in ("none", "done")}, 10)
    report("with set-up done, of a run with none", times["done"] / times["none"], 1.3)


def service(rig: Rig) -> None:
    """Each is timed until a command in a second container has had an answer from the service."""
    compose = next(BUILD.glob("clients/compose/**/docker-compose"), None)
    if compose is None:
        return print("\nservice is left out: Docker Compose is not installed")
    cases = [
        (import_redis(), 6379, ["redis-cli", "-h", "server", "ping"]),
        (import_postgres(), 5432, ["pg_isready", "-h", "server", "-U", "postgres"]),
    ]
    for image, port, ask in cases:
        variables = {"POSTGRES_PASSWORD": "made-up"}
        served = {"server": {"image": image, "env": variables, "ports": [port]}}
        write_profile(rig, "served", extends="ci", image=image, services=served)
        # The shortest interval is the kindest to Compose; people write seconds.
        check = {"test": ["CMD", *ask], "interval": "50ms", "retries": 999}
        described = {
            "server": {"image": image, "environment": variables, "healthcheck": check, "stop_signal": "SIGKILL"},
            "app": {"image": image, "entrypoint": ask, "depends_on": {"server": {"condition": "service_healthy"}}},
        }
        (rig.workspace / "compose.yaml").write_text(json.dumps({"services": described}))

        def until_answered(*argv: str, afterwards: tuple[str, ...] = ()) -> Measure:
            def measure() -> float:
                start = time.perf_counter()
                with rig.start(*argv) as process:
                    answer = first_line(process)
                    elapsed = time.perf_counter() - start
                if process.returncode != 0 or not answer.endswith(("PONG", "accepting connections")):
                    raise RuntimeError(f"{argv[0]} gave '{answer}'")
                if afterwards:
                    rig.output(*afterwards)
                return elapsed

            return measure

        run = (KEEPUP, "run", "-p", "served", "--", *ask)
        measures = {
            "keepup, with a spare": until_answered(*run),
            "keepup, with no spare": until_answered("env", "CI=true", *run),
            "docker compose run": until_answered(
                str(compose), "run", "--rm", "-T", "app", afterwards=(str(compose), "down", "--volumes")
            ),
        }
        times = interleave(image, measures, 10, 1)
        for name in ("keepup, with a spare", "keepup, with no spare"):
            report(f"{name}, of Compose", times[name] / times["docker compose run"], 0.6)
