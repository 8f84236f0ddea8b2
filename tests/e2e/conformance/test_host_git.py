"""What the host's git would read or run later is guarded, asked about or reported."""

import pytest

from harness import ok, refused

PLANT = "git config -f {} core.fsmonitor 'touch planted'"


def test_a_submodule_that_is_not_checked_out(anyone):
    anyone.repository()
    anyone.host("mkdir lib; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib; git commit -qm lib")
    assert anyone.ww("echo two > tracked").stderr == ""
    refused(anyone.ww(f"git init -q lib; {PLANT.format('lib/.git/config')}"), 0, "lib/.git was added")
    refused(anyone.ww("git -C lib config core.pager other"), 0, "lib/.git/config was changed")


@pytest.mark.parametrize(
    "setting",
    [
        "include.path ../shared/settings",
        "includeIf.onbranch:later.path ../shared/settings",
        '--global include.path "$PWD/shared/settings"',
        "include.path ../first; git config -f first include.path shared/settings",
        "core.fsmonitor shared/settings",
        "filter.tidy.clean 'sh shared/settings %f'",
        "alias.tidy '!./shared/settings'",
        "core.hooksPath shared",
        "user.name Me; ln -s ../../shared/settings .git/hooks/pre-commit",
    ],
)
def test_a_file_that_gits_settings_name(anyone, setting):
    anyone.repository()
    anyone.host(f"git config {setting}")
    write = "mkdir -p shared; echo '# more' >> shared/settings"
    refused(anyone.ww(write), 0, "shared/settings was created")
    refused(anyone.ww(write), 2, "Read-only")
    assert anyone.read("shared/settings") == "# more\n"
    anyone.host("git add shared 2> /dev/null")
    refused(anyone.ww(write), 0, "shared/settings was changed")
    assert anyone.ww("echo two > tracked").stderr == ""


def test_an_answer_covers_one_key_and_value(anyone):
    anyone.repository()
    assert anyone.ww("git config core.pager less").returncode != 0
    assert anyone.resolve("--allow", "--scope", "project")["id"].endswith(".git/config core.pager=less")
    ok(anyone.ww("git config core.pager less"))
    for other in ("core.pager more", "core.fsmonitor less", "--unset core.pager"):
        assert anyone.ww(f"git config {other}").returncode != 0
    assert anyone.host("git config --local --get-regexp 'pager|fsmonitor'") == "core.pager less\n"


@pytest.mark.parametrize(
    "change",
    [
        "git remote set-url origin https://other.test/a",
        "git remote set-url --push origin https://other.test/a",
        "git remote set-url --add origin https://other.test/a",
        "git config url.https://other.test/.pushInsteadOf https://first.test/",
        "git remote remove origin",
        "git remote rename origin old",
        "git config branch.main.remote second",
        "git config --unset branch.main.remote; git config branch.main.remote second",
        "git config branch.main.pushRemote second",
        "git config remote.pushDefault second",
    ],
)
def test_sending_the_next_push_elsewhere_asks(k, change):
    k.repository()
    k.host("git remote add origin https://first.test/a; git config branch.main.remote origin")
    ok(k.ww("git remote add second https://second.test/a"))
    k.ww(change)
    assert k.pending()
    assert k.host("git remote get-url --push --all origin") == "https://first.test/a\n"
    assert "second" not in k.host("git for-each-ref --format='%(push:remotename)' refs/heads/main")


@pytest.mark.parametrize("forget", ["git config --unset branch.main.remote", "git branch -m old; git switch -qc main"])
def test_a_branch_that_lost_its_upstream_gets_no_other_unasked(anyone, forget):
    anyone.repository()
    anyone.host("git remote add origin https://first.test/a; git config branch.main.remote origin")
    ok(anyone.ww(f"git remote add second https://second.test/a; git config branch.new.remote second; {forget}"))
    assert anyone.ww("git config branch.main.remote second").returncode != 0
    assert [request["target"].split()[-1] for request in anyone.pending()] == ["branch.main.remote=second"]
    ok(anyone.ww("git config branch.main.remote origin"))
