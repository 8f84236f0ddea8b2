"""A project whose roster has an owner, an admin and a member, each with a real key."""

import json

from harness import ok

ORDINARY = "extends: read-only\nnetwork: {allowed_domains: [docs.test]}\n"


class Team:
    def __init__(self, k):
        self.k = k
        self.keys = k.folder(k.base / "keys")
        for name in ("owner", "admin", "member", "stranger"):
            k.host(f"ssh-keygen -q -t ed25519 -N '' -f {self.keys / name}")
        self.roster()
        k.repository()

    def roster(self, folder=None, **changed):
        """Each person is named after their role, unless given another one, or None."""
        roles = {"owner": "owner", "admin": "admin", "member": "member", **changed}
        people = [
            {"name": name, "role": role, "key": (self.keys / f"{name}.pub").read_text().strip()}
            for name, role in roles.items()
            if role
        ]
        self.k.write(
            (folder or self.k.config) / "roster.yaml", json.dumps({"people": people, "sensitive_tools": ["deploy*"]})
        )

    def __call__(self, who, action, *words, **options):
        return self.k("draft", action, "agent", "--key", self.keys / who, *words, **options)

    def draft(self, text=ORDINARY):
        self.k.write(".keepup/profiles/agent.yaml", text)

    def release(self, text=ORDINARY, who="admin"):
        """Takes a draft all the way to active. Gives its version."""
        self.draft(text)
        for action in ("test", "publish", "activate"):
            ok(self(who, action))
        return self.k.json("draft", "review", "agent")["version"]

    def run(self, script="touch /tmp/ran", *flags, **options):
        return self.k.ww(script, "-p", "agent", *flags, **options)

    def record(self, number):
        return self.k.workspace / f".keepup/published/agent/{number:04}.json"

    def logged(self, action):
        """Who did or tried it, and the outcome, from the log."""
        return [
            (record.get("actor", {}).get("name"), record["outcome"])
            for record in self.k.records("draft", action=action)
        ]
