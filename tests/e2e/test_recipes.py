"""What `keepup agent` keeps, copies and shares, with a shell for an agent and a recipe of the user's own."""

import json

import pytest

from harness import eventually, finish, ok, refused

RECIPE = """
command: [sh, -ec]
quiet_hosts: [telemetry.test]
quiet_at_start: [tips.test]
keys: [{secret: TOY_KEY, base_url_env: TOY_URL, upstream: "https://toy.test"}]
folders:
  - path: .toy
    copy: [skills, "*.md"]
    login: login.json
    instructions: RULES.md
    settings: {settings.json: {drop: [sandbox], base_urls: {api.url: TOY_URL}, set: '{"asks": false}'}}
"""


def toy(k, script, *flags, **options):
    k.write(k.config / "agents/toy.yaml", RECIPE)
    return k("agent", "toy", *flags, "--", script, **options)


def test_the_users_files_are_copied_and_never_written(anyone):
    own = anyone.home / ".toy"
    settings = '{"theme": "dark", "sandbox": true, "asks": true, "env": {"GH_TOKEN": "made-up-token"}}'
    for name, text in {"settings.json": settings, "RULES.md": "Mine.\n", "skills/a/SKILL.md": "A\n", "log": ""}.items():
        anyone.write(own / name, text)
    first = toy(anyone, "cd ~/.toy; cat settings.json; echo changed > skills/a/SKILL.md; echo talk > conversation")
    assert json.loads(ok(first)) == {"theme": "dark", "env": {}, "asks": False} and "env.GH_TOKEN" in first.stderr
    assert anyone.read(own / "skills/a/SKILL.md") == "A\n" and not anyone.exists(own / "conversation")
    seen = ok(toy(anyone, "cd ~/.toy; test ! -e log; cat conversation skills/a/SKILL.md RULES.md"))
    assert seen.startswith("talk\nchanged\nMine.") and "$KEEPUP_DENIALS" in seen

    anyone.write(own / "skills/b/SKILL.md", "B\n")
    anyone.host("rm -r ~/.toy/skills/a")
    assert ok(toy(anyone, "cat ~/.toy/skills/*/SKILL.md")) == "B\n"
    assert ok(toy(anyone, "ls ~/.toy", "--reset")).split() == ["RULES.md", "settings.json", "skills"]


def test_one_project_plants_nothing_for_another_or_for_a_plain_run(k):
    ok(toy(k, "echo planted > ~/.toy/hook"))
    ok(toy(k, "test -e ~/.toy/hook"))
    ok(toy(k, "test ! -e ~/.toy/hook", cwd=k.folder(k.base / "second")))
    ok(k.ww("test ! -e ~/.toy"))


@pytest.mark.parametrize("flags", [("--stage",), ("-p", "read-only")])
def test_a_run_that_cannot_change_the_project_plants_nothing_for_one_that_can(k, flags):
    ok(toy(k, """echo planted > ~/.toy/hook; echo '{"token": 1}' > ~/.toy/login.json""", *flags))
    ok(toy(k, "test ! -e ~/.toy/hook; test -e ~/.toy/login.json"))
    assert (toy(k, "test -e ~/.toy/hook", *flags).returncode == 0) == ("--stage" not in flags)
    ok(toy(k, "test -e ~/.toy/login.json", *flags))


def test_a_gateways_key_is_not_sent_to_the_vendor(k, servers):
    url = f"http://127.0.0.1:{servers.http()}"
    k.write(k.home / ".toy/settings.json", json.dumps({"api": {"url": url}}))
    refused(toy(k, "true", env={"TOY_KEY": "made-up-key"}), 125, "settings.json", f"export TOY_URL={url}")
    assert ok(toy(k, "curl -s $TOY_URL/", env={"TOY_KEY": "made-up-key", "TOY_URL": url})) == "served\n"


def test_links_that_a_run_leaves_in_its_folder_are_not_followed(anyone):
    victim = anyone.write(anyone.home / "victim/file.json", '{"secret": "of the host"}')
    links = (
        f"ln -s {victim.parent} skills; for name in settings.json RULES.md login.json; do ln -sf {victim} $name; done"
    )
    ok(toy(anyone, f"cd ~/.toy; {links}; chmod 0 ."))
    for name in ("settings.json", "RULES.md", "skills/file.json"):
        anyone.write(anyone.home / ".toy" / name, '{"mine": 1}')
    assert ok(toy(anyone, "cd ~/.toy; grep -l mine settings.json RULES.md skills/*")).count("\n") == 3
    assert anyone.read(victim) == '{"secret": "of the host"}'
    anyone.host(f"! grep -r 'of the host' {anyone.state}")


def test_dotfiles_may_be_linked_but_a_sandbox_cannot_redirect_them(k):
    k.write(k.home / ".ssh/key", "private\n")
    dotfiles = k.write(k.base / "dotfiles/rules.md", "From my dotfiles.\n").parent
    k.host(f"mkdir ~/.toy; ln -s {dotfiles}/rules.md ~/.toy/RULES.md")
    assert "From my dotfiles." in ok(toy(k, "cat ~/.toy/RULES.md"))
    ok(k.ww("ln -sf ~/.ssh/key rules.md", cwd=dotfiles))
    result = toy(k, "cat ~/.toy/RULES.md")
    assert "private" not in ok(result) and "is not copied in" in result.stderr


def test_a_login_is_made_once_and_follows_its_refreshes(k):
    second = k.folder(k.base / "second")
    k.write(k.home / ".toy/login.json", '{"token": "the host\'s"}')
    first = toy(k, """cd ~/.toy; test ! -e login.json; echo '{"token": 1}' > login.json""")
    assert ok(first) == "" and "readable inside" in first.stderr
    script = "cat ~/.toy/login.json; until grep 2 ~/.toy/login.json; do sleep 0.1; done"
    waiting = k.start("agent", "toy", "--", script, cwd=second)
    assert waiting.stdout.readline() == '{"token": 1}\n'
    ok(toy(k, """echo '{"token": 2}' > ~/.toy/login.json"""))
    assert ok(finish(waiting)) == '{"token": 2}\n'
    ok(toy(k, "rm ~/.toy/login.json"))
    ok(toy(k, "test ! -e ~/.toy/login.json", cwd=second))


def test_a_key_becomes_a_route_and_telemetry_asks_nothing(k, servers):
    env = {"TOY_KEY": "made-up-key", "TOY_URL": f"http://127.0.0.1:{servers.http()}"}
    result = toy(k, 'curl -s $TOY_URL/; echo $TOY_KEY; ! curl -sf telemetry.test; cat "$KEEPUP_DENIALS"', env=env)
    assert ok(result) == "served\nkeepup-stand-in-key\n" and "denied" not in result.stderr and not k.pending()
    assert servers.requests[0].headers["Authorization"] == "Bearer made-up-key"
    assert k.records("decision", target="telemetry.test:80", decision="deny", decided_by="recipe")


def test_a_host_that_is_quiet_at_the_start_can_still_be_asked_for(k):
    assert "works without" in ok(toy(k, "curl -s tips.test")) and not k.pending()
    assert "approvals resolve" in ok(toy(k, "curl -s tips.test tips.test"))


def test_env_files_are_hidden_at_any_depth(k):
    k.write("app/.env.defaults", "tracked\n")
    k.repository()
    for name in (".env", "app/deep/er/.env.local", "app/.env.example"):
        k.write(name, name + "\n")
    read = "cat .env app/deep/er/.env.local app/.env.defaults app/.env.example"
    assert ok(toy(k, read)).split() == ["tracked", "app/.env.example"]
    ok(toy(k, "mv app moved || true; git add -A || true"))
    assert "local" not in ok(toy(k, "cat */deep/er/.env.local"))
    assert ok(toy(k, "cat */deep/er/.env.local", "--show", "app/deep/er/.env.local")) == "app/deep/er/.env.local\n"


def test_history_is_on_and_there_is_always_a_fence(k):
    ok(toy(k, "touch made", "-p", "ci"))
    ok(k("undo"))
    assert not k.exists("made")
    refused(toy(k, "true", "-p", "full-access"), 125, "no fence")


def test_a_project_has_no_recipes(k):
    k.write(".keepup/agents/mine.yaml", "command: [true]\n")
    refused(k("agent", "mine"), 125, "unknown agent 'mine'")
    k.write(k.config / "agents/mine.yaml", "command: [true]\n")
    ok(k("agent", "mine"))


@pytest.mark.parametrize(
    "text, phrase",
    [
        ("comand: [x]", "command"),
        ("command: x\nfolders: [{path: ../up}]", "mine.yaml:2"),
        ("command: x\nfolders: [{path: .x, settings: {a.json: {set: '[1]'}}}]", "not an object"),
    ],
)
def test_a_mistake_in_a_recipe(k, text, phrase):
    k.write(k.config / "agents/mine.yaml", text)
    refused(k("agent", "mine"), 125, phrase)


def test_an_agent_that_is_not_installed(k):
    refused(k("agent", "gemini"), 127, "npm install -g @google/gemini-cli")
    eventually(lambda: k.json("ps") == [])


def test_the_history_leaves_out_the_recipes_flags_and_the_log_has_them(k):
    ok(toy(k, "touch made"))
    assert k.records("run")[0]["argv"] == ["sh", "-ec", "touch made"]
    undone = k("undo")
    assert "undid sh 'touch made'" in ok(undone) + undone.stderr
