"""The manual and the schemas say what the programs do."""

import json
import re
import shutil
import subprocess

import jsonschema
import pytest
import yaml

from harness import ROOT, ok
from terminal import Terminal

PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
SCHEMAS = {"profile": ROOT / "profiles/profile.schema.json", "policy": ROOT / "policy/policy.schema.json"}
# Each YAML block starts with a comment that names the file that it is.
EXAMPLES = [
    (f"{page.name}: {block.splitlines()[0]}", block)
    for page in PAGES
    for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)
]
SHIPPED = [
    (str(path.relative_to(ROOT)), f"# {kind}\n{path.read_text()}")
    for kind, pattern in (
        ("profiles/shipped.yaml", "profiles/**/*.yaml"),
        ("policy.yaml", "policy/examples/*.yaml"),
        ("policy.yaml", "policy/default.yaml"),
    )
    for path in sorted(ROOT.glob(pattern))
    if path.parent.name != "agents"
]


def schema(kind):
    return json.loads(SCHEMAS[kind].read_text())


def is_valid(kind, text):
    resolver = jsonschema.RefResolver(SCHEMAS[kind].as_uri(), schema(kind))
    return jsonschema.Draft202012Validator(schema(kind), resolver=resolver).is_valid(yaml.safe_load(text))


def load(k, kind, text):
    return (
        k("policy", "test", "-p", k.profile("example", text))
        if kind == "profile"
        else k("policy", "test", k.policy(text))
    )


@pytest.mark.parametrize("text", [text for _, text in EXAMPLES + SHIPPED], ids=[name for name, _ in EXAMPLES + SHIPPED])
def test_every_yaml_example_loads(k, system, text):
    file = text.split()[1].rstrip(",:")
    k.write("AGENTS.md")
    if "profiles/" in file or file.endswith("policy.yaml"):
        kind = "profile" if "profiles/" in file else "policy"
        ok(load(k, kind, text))
        assert is_valid(kind, text)
    elif file.startswith("agents/"):
        k.write(k.config / "agents/example.yaml", text)
        ok(k("agent", "example", "--dry-run"))
    elif file == "otelcol.yaml":
        collector = yaml.safe_load(text)
        for part, names in collector["service"]["pipelines"]["logs"].items():
            assert set(names) == collector[part].keys()
    elif file.startswith(".github/"):
        inputs = yaml.safe_load((ROOT / "ci/action/action.yml").read_text())["inputs"]
        assert yaml.safe_load(text)[-1]["with"].keys() <= inputs.keys()
    else:
        assert file.split("/")[-1] in ("config.yaml", "roster.yaml")
        k.write(system / file.split("/")[-1], text)
        k.write(".keepup/profiles/draft.yaml", "")
        ok(k("profile", "list"))
        ok(k("draft", "history", "draft"))


def sections(node, root, path=()):
    """Each place in a schema that has fixed keys, with those keys."""
    if node.get("$ref", "").startswith("#"):
        node = root["$defs"][node["$ref"].split("/")[-1]]
    if "properties" in node:
        yield path, set(node["properties"])
    named = node["additionalProperties"] if isinstance(node.get("additionalProperties"), dict) else {}
    for step, child in [*node.get("properties", {}).items(), ("name", named), (0, node.get("items"))]:
        if child:
            yield from sections(child, root, (*path, step))
    for choice in node.get("anyOf", []):
        yield from sections(choice, root, path)


@pytest.mark.parametrize("kind, page", [("profile", "profiles.md"), ("policy", "policy.md")])
def test_the_schema_the_loader_and_the_reference_have_the_same_keys(k, kind, page):
    reference = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", (ROOT / "docs" / page).read_text()))))
    for path, keys in sections(schema(kind), schema(kind)):
        document = {"zzzzzzzzzzzzzzzzzzzz": 1}
        for step in reversed(path):
            document = [document] if step == 0 else {step: document}
        hint = load(k, kind, json.dumps(document)).stderr.split("hint:")[1]
        assert set(re.findall(r"\w+", hint.split(":")[-1])) == keys <= reference, path


@pytest.mark.parametrize(
    "kind, text",
    [
        ("profile", text)
        for text in (
            "sandbox: wide",
            "approval: untrusted",
            "approval: {network: maybe}",
            "network: {publish: [70000]}",
            "hide: {a: b}",
            "limits: {memory: lots}",
            "limits: {timeout: soon}",
            "backend: vm",
            "routes: {a: {upstream: a.test}}",
            "policy: {rules: [{host: a.test}]}",
        )
    ]
    + [
        ("policy", text)
        for text in (
            "defaults: {network: maybe}",
            "rules: [{decision: deny}]",
            "rules: [{command: a, host: a.test, decision: deny}]",
            "rules: [{host: a.test, with: -f, decision: deny}]",
            "scripts: [a]",
        )
    ],
)
def test_the_schema_and_the_loader_refuse_alike(k, kind, text):
    assert load(k, kind, text).returncode == 125 and not is_valid(kind, text)


def test_the_command_reference_is_current(k):
    assert (ROOT / "docs/commands.md").read_text() == ok(k("generate", "markdown")), "run: keepup generate markdown"


def test_links_and_named_tests_exist():
    tests = subprocess.run(
        ["grep", "-rhoP", r"^def \Ktest_\w+", ROOT / "tests/e2e"], capture_output=True, text=True
    ).stdout
    for page in PAGES:
        assert set(re.findall(r"`(test_\w+)`", page.read_text())) <= set(tests.split()), page
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings], (page, anchor)


def without_particulars(text):
    """Times, ids and the project's folder differ from run to run."""
    text = re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z \w{8}|\b[0-9a-f]{10,}\b|[\d.]+s$", "*", text.replace("\r", ""), flags=re.M)
    return re.sub(r"/\S+/ledger\b", "ledger", text).strip()


def test_the_walk_through(k):
    k.workspace = k.base / "ledger"
    shutil.copytree(ROOT / "examples/ledger", k.workspace, ignore=shutil.ignore_patterns("__pycache__"))
    subprocess.run(["chown", "-R", "tester:", k.workspace], check=True)
    session = "".join(re.findall(r"```console\n(.*?)```", (ROOT / "docs/walk-through.md").read_text(), re.S))
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.M)
    assert steps
    for command, shown in steps:
        terminal = Terminal(k, shell=command, env={"NO_COLOR": "1"})
        for answer in re.findall(r"\[n\] deny: (\w)", shown):
            terminal.answer(answer)
        terminal.status()
        plain = re.sub(r"\x18\x1b\\.*?\x1b\[J", "\n", terminal.raw.decode().replace("\a", ""), flags=re.S)
        assert without_particulars(plain) == without_particulars(shown), plain
    assert "+= int(" in k.read("ledger.py") and k.records("decision", kind="network", decision="deny")
