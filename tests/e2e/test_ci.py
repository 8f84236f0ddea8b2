"""The GitHub action and the GitLab example."""

import hashlib
import json
import shutil

import pytest
import yaml

from clients import CLIENTS
from harness import ROOT, eventually, finish, ok, refused

ACTION = yaml.safe_load((ROOT / "ci/action/action.yml").read_text())
TOKEN = "ghs_runner0123456789"


def start_step(k, job, **inputs):
    """Runs the action's script as a runner would, with the variables that action.yml gives it."""
    step = ACTION["runs"]["steps"][-2]
    values = {
        f"${{{{ inputs.{name} }}}}": inputs.get(name.replace("-", "_"), declared.get("default"))
        for name, declared in ACTION["inputs"].items()
    }
    temporary = k.folder(k.base / job)
    values["${{ runner.temp }}/keepup-cache"] = str(k.base / "keepup-cache")
    return k.spawn(
        ["bash", "-ec", step["run"]],
        env={
            **{name: values[value] for name, value in step["env"].items()},
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_RUN_ID": job,
            "GITHUB_TOKEN": TOKEN,
            "ACTIONS_RUNTIME_TOKEN": TOKEN,
            "RUNNER_TEMP": str(temporary),
            "GITHUB_ACTION_PATH": str(ROOT / "ci/action"),
            "GITHUB_OUTPUT": str(temporary / "output"),
            "GITHUB_STEP_SUMMARY": str(temporary / "summary"),
        },
    )


def test_actionlint_accepts_the_action_and_rejects_a_wrong_input(root):
    actionlint = shutil.which("actionlint") or shutil.which("actionlint", path=CLIENTS / "conda/bin")
    if not actionlint:
        pytest.skip("actionlint is not installed")
    root.repository()
    shutil.copytree(ROOT / "ci/action", root.workspace / "keepup/ci/action")
    example = (ROOT / "ci/action/example.yml").read_text()
    root.write(".github/workflows/test.yml", example)
    assert ok(root.complete([actionlint])) == ""
    root.write(".github/workflows/test.yml", example.replace("allow-hosts", "allow-host"))
    assert "allow-host" in root.complete([actionlint]).stdout


def test_a_swallowed_denial_fails_the_step_and_is_reported(root):
    result = finish(start_step(root, "1", run="curl -s blocked.test || true; printf '::set-output name=a::b'"))
    assert result.returncode == 77
    pause = result.stdout.splitlines()[0].removeprefix("::stop-commands::")
    paused, obeyed = result.stdout.split(f"\n::{pause}::\n")
    assert "::set-output" in paused and obeyed.startswith("::error title=keepup denied network::blocked.test:80")
    assert "| deny | network | blocked" in root.read("../1/summary")
    log = root.read(root.read("../1/output").strip().removeprefix("log="))
    assert "blocked.test:80" in [json.loads(line).get("target") for line in log.splitlines()]
    ok(finish(start_step(root, "2", run="curl -s blocked.test || true", fail_on_deny="false")))
    assert finish(start_step(root, "3", run="false | true; touch ran")).returncode == 1 and not root.exists("ran")


def test_fail_on_deny_keeps_the_commands_own_status(k):
    ok(k.ww("true", "-p", "ci", "--fail-on-deny"))
    refused(k.ww("curl -sf blocked.test || exit 3", "-p", "ci", "--fail-on-deny"), 3, "blocked.test")
    refused(k.ro("touch made || true", "--fail-on-deny"), 77, "--fail-on-deny")


def test_the_runners_tokens_stay_outside(root):
    root.repository()
    root.host(f"git config http.https://github.com/.extraheader 'AUTHORIZATION: basic {TOKEN}'")
    out = ok(finish(start_step(root, "1", run="env; cat .git/config /proc/self/environ; git log --oneline", env="CI")))
    assert TOKEN not in out and "CI=true" in out and " first" in out


def test_two_jobs_cannot_see_or_end_each_other(root):
    first = start_step(root, "1", run="touch began; until [ -e finish ]; do sleep 0.05; done")
    eventually(lambda: root.exists("began"))
    ok(finish(start_step(root, "2", run="echo second")))
    assert "began" not in root.read(root.read("../2/output").strip().removeprefix("log="))
    root.write("finish")
    ok(finish(first))

    one, other = ({"CI": "true", "GITLAB_CI": "true", "CI_JOB_ID": job} for job in "12")
    ok(root("up", "box", env=one))
    assert root.json("sandbox", "status", env=other)["sandboxes"] == []
    refused(root("down", "box", env=other), 125, "no sandbox")
    ok(root("daemon", "stop", env=other))
    ok(root("exec", "box", "--", "true", env=one))
    ok(root("daemon", "stop", env=one))


def test_the_action_takes_an_archive_or_its_cached_build(root, packages):
    root.env["PATH"] = "/usr/bin:/bin"
    [archive] = packages.glob("keepup-*.tar.gz")
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    assert "inside" in ok(finish(start_step(root, "1", run="echo inside", archive=str(archive), archive_sha256=digest)))
    for job, (given, phrase) in enumerate(
        [(str(archive), digest), ("missing.tar.gz", "does not exist"), ("http://127.0.0.1:1/a", "https")], 2
    ):
        refused(
            finish(start_step(root, str(job), run="touch ran", archive=given, archive_sha256="0" * 64)), 125, phrase
        )
    assert not root.exists("ran")

    key = root.host(str(ROOT / "ci/action/cache-key")).strip()
    shutil.copy(archive, root.folder("../keepup-cache") / f"{key}.tar.gz")
    result = finish(start_step(root, "9", run="echo inside"))
    assert "inside" in ok(result) and result.stderr == ""


def test_the_gitlab_example(root):
    job = yaml.safe_load((ROOT / "ci/gitlab-ci.yml").read_text())["test"]
    variables = {**job["variables"], "KEEPUP_STEP": str(ROOT / "ci/action/step"), "KEEPUP_RUN": "env"}
    out = root.host(job["script"][0], env={**variables, "CI_JOB_ID": "7", "CI_JOB_TOKEN": TOKEN})
    assert "KEEPUP_SANDBOX=ci" in out and TOKEN not in out and "::" not in out
    assert '"event":"exit"' in root.read(job["artifacts"]["paths"][0])
