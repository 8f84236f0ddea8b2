"""What keepup adds to an agent's start, and to each of a hooked agent's commands."""

import json
import time

from rig import BUILD, KEEPUP, Rig, interleave, report

PROGRAMS = {"claude": "@anthropic-ai/claude-code-*/claude", "codex": "@openai/codex-*/vendor/*/bin/codex"}


def inside(rig: Rig) -> None:
    """With a key and 50 skills, in a project of 2,000 files in 200 folders."""
    for number in range(2000):
        file = rig.workspace / f"part{number % 20}/piece{number % 200}/{number}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{number}\n")
    for name, pattern in PROGRAMS.items():
        for number in range(50):
            (rig.home / f".{name}/skills/{number}").mkdir(parents=True)
            (rig.home / f".{name}/skills/{number}/SKILL.md").write_text("A skill.\n")
        program = next((BUILD / "clients/node_modules").glob(pattern))
        rig.env.update(
            PATH=f"{program.parent}:{rig.env['PATH']}", ANTHROPIC_API_KEY="made-up", OPENAI_API_KEY="made-up"
        )
        # The same words, since a bare --version takes a short cut.
        words = json.loads(rig.output(KEEPUP, "agent", name, "--dry-run", "--json"))["command"][1:]
        times = interleave(
            f"{name} --version, a second apart",
            {
                "alone": rig.timer(str(program), *words, "--version"),
                "keepup agent": rig.timer(KEEPUP, "agent", name, "--", "--version"),
            },
            20,
            pause=1,
        )
        report("ms that keepup agent adds, with a spare", (times["keepup agent"] - times["alone"]) * 1e3, 50)


def hooked(rig: Rig) -> None:
    """Does as an agent does: a shell runs the hook, and another the command that it gives back."""
    rig.output(KEEPUP, "hook", "install", "--agent", "claude")
    [group] = json.loads((rig.home / ".claude/settings.json").read_text())["hooks"]["PreToolUse"]
    hook = group["hooks"][0]["command"]
    event = rig.home / "event.json"
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "true"}}
    event.write_text(json.dumps({**call, "session_id": "bench", "cwd": str(rig.workspace)}))
    reply = json.loads(rig.output("sh", "-c", f"exec < {event}; {hook}"))
    wrapped = reply["hookSpecificOutput"]["updatedInput"]["command"]
    time.sleep(1)
    times = interleave(
        "a hooked shell command",
        {
            "alone": rig.timer("/bin/bash", "-c", "true"),
            "hooked": lambda: rig.seconds("/bin/sh", "-c", hook, stdin=str(event))
            + rig.seconds("/bin/bash", "-c", wrapped),
        },
        300,
        pause=0.02,
    )
    report("ms that the hook and its wrapper add", (times["hooked"] - times["alone"]) * 1e3, 15)
