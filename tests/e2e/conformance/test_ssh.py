"""With --ssh-agent, logins and signatures work inside, each after a decision, and no key is there."""

import socket
from pathlib import Path

import pytest

from harness import REMOTE, eventually, ok, refused
from servers import free_port

SIGN_ALL = "rules: [{sign: commit, decision: allow}, {sign: tag, decision: allow}]\n"


@pytest.fixture
def key(k):
    """The user's key, which only their agent can use."""
    k.folder(k.home / ".ssh")
    k.env["SSH_AUTH_SOCK"] = str(k.base / "agent")
    k.spawn(["ssh-agent", "-D", "-a", k.base / "agent"])
    eventually((k.base / "agent").exists)
    k.host("cd ~/.ssh; ssh-keygen -qt ed25519 -N '' -f own; ssh-add -q own; rm own")
    return k.home / ".ssh/own.pub"


def start_sshd(k, key, kind="ed25519", more=""):
    """Gives the flags that reach it. The user's alias for it is `box`."""
    port, folder = free_port(), k.folder(k.base / "sshd")
    k.host(f"ssh-keygen -qt {kind} -N '' -f host; {more or 'true'}", cwd=folder)
    settings = [f"HostKey={folder}/host", f"AuthorizedKeysFile={key}", "StrictModes=no", "PidFile=none", "UsePAM=no"]
    settings += [f"HostCertificate={folder}/host-cert.pub"] if more else []
    k.spawn(["/usr/sbin/sshd", "-Def/dev/null", f"-oListenAddress=127.0.0.1:{port}", *(f"-o{s}" for s in settings)])

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    eventually(listens)
    k.write(k.home / ".ssh/known_hosts", f"[box.test]:{port} {(folder / 'host.pub').read_text()}")
    k.write(
        k.home / ".ssh/config",
        f"Host box\n HostName box.test\n Port {port}\n IdentityFile ~/.ssh/own\n IdentitiesOnly yes\n",
    )
    names = [
        flag
        for name in ("box.test", "alias.test")
        for flag in (f"--add-host={name}:127.0.0.1", f"--allow-host={name}:{port}")
    ]
    return ["--ssh-agent", *names]


@pytest.mark.parametrize("kind, hashed", [("ed25519", False), ("ecdsa", True), ("rsa", True)])
def test_a_login_names_its_user_and_host(k, key, kind, hashed):
    flags = start_sshd(k, key, kind)
    if hashed:
        k.host("ssh-keygen -qHf ~/.ssh/known_hosts")
    refused(k.ww("ssh box true", *flags), 255, "ssh tester@box.test")
    assert k.resolve("--allow")["kind"] == "sign"
    assert ok(k.ww("ssh box echo there; ! grep -r PRIVATE ~", *flags)) == "there\n"


def test_a_host_certificate_names_the_host(k, key):
    flags = start_sshd(k, key, more="ssh-keygen -qt ed25519 -N '' -f ca; ssh-keygen -qs ca -I a -hn box.test host.pub")
    k.write(k.home / ".ssh/known_hosts", f"@cert-authority * {Path(k.base, 'sshd/ca.pub').read_text()}")
    k.policy("rules: [{sign: ssh tester@box.test, decision: allow}]\n")
    ok(k.ww("ssh box true", *flags))


def test_the_sandbox_cannot_rename_a_host(k, key):
    flags = start_sshd(k, key)
    k.policy("rules: [{sign: ssh *@alias.test, decision: allow}, {sign: ssh *@box.test, decision: deny}]\n")
    renamed = "ssh -o StrictHostKeyChecking=no -o HostName=alias.test box true"
    refused(k.ww(renamed, *flags), 255, "ssh tester@box.test")
    k.write(k.home / ".ssh/known_hosts", "")
    k.policy("rules: [{sign: ssh *@alias.test, decision: allow}]\n")
    for _ in range(2):
        refused(k.ww(renamed, *flags), 255, "ssh tester@(unknown host)")
    assert (k.home / ".ssh/known_hosts").read_text() == ""


def test_git_pushes_over_ssh_and_the_user_is_told_that_push_rules_do_not_hold(k, key):
    flags = start_sshd(k, key)
    k.repository()
    k.host("git init -q --bare ../far.git")
    k.policy("rules: [{sign: ssh tester@box.test, decision: allow}, {push: refs/heads/main, decision: deny}]\n")
    result = k.ww(f"git push box:{k.base}/far.git main", *flags)
    assert result.returncode == 0 and "a push cannot be told from a fetch" in result.stderr, result.stderr


def test_the_agent_lists_and_signs_and_does_nothing_else(k, key):
    k.policy(SIGN_ALL)
    script = """ssh-add -L > /tmp/own.pub; cat /tmp/own.pub; ssh-keygen -qt ed25519 -N '' -f /tmp/new
        for try in 'ssh-add -D' 'ssh-add /tmp/new' 'ssh-add -d /tmp/own.pub' 'ssh-add -T /tmp/own.pub' \\
          'ssh-keygen -Y sign -n file -f /tmp/own.pub' 'ssh-keygen -Us /tmp/own.pub -I a /tmp/new.pub'
        do ! $try || echo $try worked; done
        ssh-keygen -Y sign -n git -f /tmp/own.pub > /dev/null"""
    assert ok(k.ww(script, "--ssh-agent")) == key.read_text() == k.host("ssh-add -L")
    assert k.ww("ssh-add -L").returncode == 2


@pytest.fixture(params=["ssh", "openpgp"])
def signing(request, k, key):
    k.repository()
    k.host("git config --global commit.gpgsign true")
    if request.param == "ssh":
        k.write(k.home / "signers", f"test@example.invalid {key.read_text()}")
        for setting in ("gpg.format ssh", f"user.signingkey {key}", "gpg.ssh.allowedSignersFile ~/signers"):
            k.host(f"git config --global {setting}")
    else:
        k.host("gpg --batch --passphrase '' --quick-generate-key 'Test User <test@example.invalid>' ed25519")
    yield
    k.host("gpgconf --kill all")


def test_commits_and_tags_are_signed_as_the_users_settings_say(k, signing):
    commit = "git commit -q --allow-empty -m 'a subject'"
    refused(k.ww(commit, "--ssh-agent"), 128, "sign commit")
    assert "a subject" in str(k.resolve("--allow"))
    ok(k.ww(f"{commit}; test ! -e ~/.gnupg", "--ssh-agent"))
    k.host(f"git verify-commit {'$(git branch --list keepup/*)' if REMOTE else 'HEAD'}")
    if REMOTE:
        return  # no tag comes back
    # Where ssh does not sign, git before 2.44 makes the tag all the same.
    assert "needs approval: sign tag" in k.ww("git tag -sm one v0", "--ssh-agent").stderr
    assert "SIGNATURE" not in k.host("git cat-file -p v0 || true")
    k.resolve("--allow")
    result = k.ww("git tag -sm one v1", "--ssh-agent")
    assert ok(result) == "" and "unsigned" not in result.stderr
    k.host("git verify-tag v1")


def test_a_repository_cannot_choose_the_program_that_signs(k, signing):
    k.policy(SIGN_ALL)
    k.write("planted", f"#!/bin/sh\ntouch {k.base}/ran\n").chmod(0o755)
    k.host(f"git config gpg.program {k.workspace}/planted; git config gpg.ssh.program {k.workspace}/planted")
    k.ww("git commit --allow-empty -m one", "--ssh-agent")
    own = "-c gpg.program=$(git config --global gpg.openpgp.program)"
    own += " -c gpg.ssh.program=$(git config --global gpg.ssh.program)"
    ok(k.ww(f"git {own} commit --allow-empty -m two", "--ssh-agent"))
    assert not (k.base / "ran").exists()


def test_the_flag_needs_an_agent_that_the_sandbox_cannot_reach_itself(k, key):
    refused(k.ww("true", "--ssh-agent", env={"SSH_AUTH_SOCK": ""}), 125, "SSH_AUTH_SOCK is not set", "ssh-add")
    k.spawn(["ssh-agent", "-D", "-a", k.workspace / "agent"])
    eventually(lambda: k.exists("agent"))
    refused(k.ww("true", "--ssh-agent", env={"SSH_AUTH_SOCK": str(k.workspace / "agent")}), 125, "is mounted")
    ok(k.ww("true", "--ssh-agent"))
