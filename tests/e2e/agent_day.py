"""A working day for the real Claude Code and Codex, as a scripted model leads them through it."""

import json

from clients import anthropic_model, openai_model
from harness import ok

KEY = "sk-real-0123456789"
PAGE = "the-fetched-page"
BROKEN = "def add(a, b):\n    return a - b\n"
FIXED = BROKEN.replace("-", "+")
CHECK = "python3 -B -c 'from calc import add; assert add(1, 2) == 3' && echo tests-$((6 * 7))"


class Agent:
    """`steps` are the model's tool calls, and may grow from one session to the next."""

    def __init__(self, k, servers, installed):
        self.k, self.servers, self.steps = k, servers, []
        k.env["PATH"] = f"{installed}:{k.env['PATH']}"
        self.connect()

    def told(self):
        """The model's last request that offered tools. It holds the whole conversation."""
        return [request.body for request in self.servers.requests if b'"tools":[{' in request.body][-1].decode()


class Claude(Agent):
    name = "claude"
    once = ("-p", "do the work")
    again = ("--continue", "-p", "go on")
    instructions = ".claude/CLAUDE.md"
    skills = ".claude/skills"
    login = ".claude/.credentials.json"

    def connect(self):
        port = self.servers.http(anthropic_model(self.steps))
        self.k.env.update(ANTHROPIC_BASE_URL=f"http://127.0.0.1:{port}", ANTHROPIC_API_KEY=KEY)

    def shell(self, *scripts):
        self.steps += [("Bash", {"command": script}) for script in scripts]

    def fix(self):
        path = str(self.k.workspace / "calc.py")
        self.steps += [
            ("Read", {"file_path": path}),
            ("Edit", {"file_path": path, "old_string": "-", "new_string": "+"}),
        ]

    def outside(self, *words):
        argv = ["claude", "--permission-mode", "acceptEdits", *words]
        return ok(self.k.complete(argv, env={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}))


class Codex(Agent):
    name = "codex"
    once = ("exec", "do the work")
    again = ("exec", "resume", "--last", "go on")
    instructions = ".codex/AGENTS.md"
    skills = ".agents/skills"
    login = ".codex/auth.json"

    def connect(self):
        self.url = f"http://127.0.0.1:{self.servers.http(openai_model(self.steps))}/v1"
        self.k.env.update(OPENAI_BASE_URL=self.url, OPENAI_API_KEY=KEY)

    def shell(self, *scripts):
        for script in scripts:
            self.call("exec_command", {"cmd": script, "login": False})

    def fix(self):
        patch = "*** Update File: calc.py\n@@\n-    return a - b\n+    return a + b"
        self.call("apply_patch", f"*** Begin Patch\n{patch}\n*** End Patch")

    def call(self, tool, value):
        """Its default model is offered one tool, which runs JavaScript that calls the others."""
        code = f"text(await tools.{tool}({json.dumps(value)}))"
        self.steps.append({"type": "custom_tool_call", "name": "exec", "input": code})

    def outside(self, *words):
        """With its own sandbox on."""
        provider = f'{{name = "test", base_url = "{self.url}", env_key = "OPENAI_API_KEY", wire_api = "responses"}}'
        settings = f"""sandbox_mode = "workspace-write"
            model_provider = "test"
            model_providers.test = {provider}
            analytics.enabled = false
            features = {{plugins = false, daemon_auto_start = false}}"""
        self.k.write(self.k.home / ".codex/config.toml", settings)
        return ok(self.k.complete(["codex", words[0], "--dangerously-bypass-hook-trust", *words[1:]]))


def start_day(k, servers):
    """A repository with a bug, and a host that nothing allows yet. Gives the script that fetches from it."""
    k.write("calc.py", BROKEN)
    k.repository()
    k.profile("day", "extends: workspace-write\nnetwork: {hosts: {docs.test: 127.0.0.1}}\n")
    port = servers.http(lambda request: (200, {}, [PAGE.encode()]))
    return f'curl -sm 20 http://docs.test:{port}/; cat "$KEEPUP_DENIALS"'
