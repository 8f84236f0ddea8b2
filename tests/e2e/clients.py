"""The other makers' own programs, as ci/install-clients leaves them, and scripted models for the agents among them."""

import json
import subprocess

from harness import ROOT

CLIENTS = (ROOT / "build/clients").resolve()
MODULES = CLIENTS / "node_modules"


def codex_folder():
    return next(MODULES.glob("@openai/codex-*/vendor/*/bin"))


def claude_folder():
    return next(MODULES.glob("@anthropic-ai/claude-code-*/claude")).parent


def install_agents(prefix):
    """Lays the agents out as `npm install -g` does, where an ordinary user can run them. Gives the folder for PATH."""
    modules = prefix / "lib/node_modules"
    modules.mkdir(parents=True)
    subprocess.run(["mount", "--bind", "-o", "ro", MODULES, modules], check=True)
    (prefix / "bin").mkdir()
    for name, pattern in {
        "claude": "@anthropic-ai/claude-code-*/claude",
        "codex": "@openai/codex/bin/codex.js",
        "gemini": "@google/gemini-cli/bundle/gemini.js",
        "opencode": "opencode-linux-*/bin/opencode",
    }.items():
        (prefix / "bin" / name).symlink_to(min(modules.glob(pattern), key=lambda path: len(str(path))))
    return prefix / "bin"


def node(script, value):
    """Runs a module that has `value` in scope. It must succeed."""
    done = subprocess.run(
        ["node", "--input-type=module", "-e", f"const value = {json.dumps(value)};\n{script}"],
        cwd=CLIENTS,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def validate_events(events):
    assert events
    node("import {EventSchemas} from '@ag-ui/core/schemas'; for (const one of value) EventSchemas.parse(one);", events)


def event_stream(events):
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return 200, {"Content-Type": "text/event-stream"}, [body.encode()]


def openai_model(scripts):
    """Has Codex run each script, or make each call, in turn."""

    def reply(request):
        if not request.path.endswith("/responses"):
            return 404, {}, []
        turn = request.body.count(b'_call_output"')
        item = {"type": "message", "role": "assistant", "id": "m", "content": [{"type": "output_text", "text": "done"}]}
        if turn < len(scripts) and isinstance(scripts[turn], dict):
            item = {**scripts[turn], "call_id": f"call{turn}"}
        elif turn < len(scripts):
            item = {
                "type": "function_call",
                "call_id": f"call{turn}",
                "name": "exec_command",
                "arguments": json.dumps({"cmd": scripts[turn], "login": False}),
            }
        usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
        return event_stream(
            [
                {"type": "response.created", "response": {"id": "r"}},
                {"type": "response.output_item.done", "item": item},
                {"type": "response.completed", "response": {"id": "r", "usage": usage}},
            ]
        )

    return reply


def anthropic_model(calls):
    """Has Claude Code make each call, a tool's name and its input, in turn."""

    def reply(request):
        if "/messages" not in request.path or "count_tokens" in request.path:
            return 404, {}, []
        turn = request.body.count(b'"type":"tool_result"')
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}, "end_turn"
        if turn < len(calls) and json.loads(request.body).get("tools"):
            block = {"type": "tool_use", "id": f"toolu_{turn}", "name": calls[turn][0], "input": {}}
            delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(calls[turn][1])}, "tool_use"
        message = {
            "id": f"msg_{turn}",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": [],
            "usage": {"input_tokens": 10, "output_tokens": 1},
        }
        return event_stream(
            [
                {"type": "message_start", "message": message},
                {"type": "content_block_start", "index": 0, "content_block": block},
                {"type": "content_block_delta", "index": 0, "delta": delta},
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}},
                {"type": "message_stop"},
            ]
        )

    return reply


def gemini_model(script):
    """Has Gemini CLI run one script."""

    def reply(request):
        part = {"functionCall": {"name": "run_shell_command", "args": {"command": script}}}
        if b'"functionResponse"' in request.body:
            part = {"text": "done"}
        answer = {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
        return 200, {"Content-Type": "text/event-stream"}, [f"data: {json.dumps(answer)}\n\n".encode()]

    return reply
