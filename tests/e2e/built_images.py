"""The images that ci/images has built from images/, under the example profiles."""

import json

import pytest

from clients import anthropic_model, openai_model
from harness import ROOT, docker, ok
from test_agents import KEY, WORK, assert_fenced_work


@pytest.fixture(scope="module", autouse=True)
def loaded(programs):
    docker("load", "--input", str(ROOT / "build/images/images.tar"))


def test_the_debian_image_builds_a_project(anyone):
    k = anyone
    k.repository()
    k.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(a C)\nadd_executable(a a.c)\n")
    k.write("a.c", '#include <stdio.h>\nint main(void) { puts("built"); }\n')
    steps = ["python3 -m venv .venv", "cmake -S . -B out -G Ninja", "ninja -C out"]
    profile = {"extends": "ci", "image": "keepup-debian", "setup": {"run": steps}}
    k.profile("p", json.dumps({**profile, "private_directories": [".venv", "out"]}))
    script = "out/a; .venv/bin/pip --version | cut -c-3; node -p 6*7; git log --format=%s; echo [1] | jq length | rg 1"
    assert ok(k.ww(script, "-p", "p")) == "built\npip\n42\nfirst\n1\n"


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_an_agents_image_works_under_its_example_profile(anyone, servers, agent):
    k = anyone
    k.repository()
    if agent == "codex":
        route, path, model, words = "openai", "/v1", openai_model(WORK), ["fenced-codex", "exec"]
    else:
        route, path, words = "anthropic", "", ["fenced-claude", "-p"]
        model = anthropic_model([("Bash", {"command": script}) for script in WORK])
    k.profile("example", (ROOT / f"profiles/examples/{agent}.yaml").read_text())
    routes = {route: {"upstream": f"http://127.0.0.1:{servers.http(model)}{path}"}}
    rules = {"text": "Always keep the ledger balanced."}
    k.profile("agent", json.dumps({"extends": "example", "model": "scripted", "instructions": rules, "routes": routes}))
    ok(k("run", "-p", "agent", "--", *words, "do the work", env={f"{route.upper()}_API_KEY": KEY}))
    assert_fenced_work(k, servers)
