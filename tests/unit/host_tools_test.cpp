// What keepup reads of the user's git, tools and Dockerfiles.

#include <random>

#include "base/files.h"
#include "catch.h"
#include "engine/buildkit.h"
#include "fixtures.h"
#include "git/config_changes.h"
#include "git/files.h"
#include "git/harmless_settings.h"
#include "git/portable_settings.h"
#include "host/deep_search.h"
#include "host/mise.h"
#include "host/program_file.h"

using namespace keepup;

TEST_CASE("a git setting is harmless unless it can run a program or send work elsewhere") {
  for (const GitSetting& setting : std::vector<GitSetting>{{"merge.ff", "only"},
                                                           {"diff.renames", "copies"},
                                                           {"branch.main.mergeoptions", "--no-ff --log -n"},
                                                           {"core.sparsecheckout", "true"},
                                                           {"color.diff.meta", "blue"}}) {
    INFO(setting.key);
    CHECK(is_harmless(setting));
  }
  for (const GitSetting& setting : std::vector<GitSetting>{{"core.fsmonitor", "./run"},
                                                           {"core.hookspath", "hooks"},
                                                           {"branch.main.mergeoptions", "--no-ff -s own"},
                                                           {"branch.main.mergeoptions", "--log\t--strategy=own"},
                                                           {"diff.x.textconv", "run"},
                                                           {"filter.x.clean", "run"},
                                                           {"alias.st", "!run"},
                                                           {"include.path", "more"},
                                                           {"url.https://a.test/.insteadof", "b"},
                                                           {"unknown.key", "1"}}) {
    INFO(setting.key);
    CHECK_FALSE(is_harmless(setting));
  }
}

TEST_CASE("git settings that hold or fetch a credential are told from the others") {
  CHECK(concerns_credentials({"credential.helper", "store"}));
  CHECK(concerns_credentials({"http.https://a.test/.extraheader", "Authorization: x"}));
  CHECK(concerns_credentials({"url.https://me:word@a.test/.insteadof", "https://a.test/"}));
  CHECK(concerns_credentials({"github.token", "x"}));
  CHECK_FALSE(concerns_credentials({"alias.st", "status"}));
  CHECK_FALSE(concerns_credentials({"filter.lfs.clean", "git-lfs clean -- %f"}));
}

TEST_CASE("only Git LFS's own hook passes for one") {
  const auto hook = [](const char* message, const char* last) {
    return cat("#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { echo >&2 \"", message, "\"; exit 2; }\n", last,
               '\n');
  };
  CHECK(is_lfs_hook("pre-push", hook("\\nno LFS\\n", "git lfs pre-push \"$@\"")));
  CHECK_FALSE(is_lfs_hook("post-merge", hook("no LFS", "git lfs pre-push \"$@\"")));
  CHECK_FALSE(is_lfs_hook("pre-push", hook("$(run)", "git lfs pre-push \"$@\"")));
  CHECK_FALSE(is_lfs_hook("pre-push", hook("\"; }; run; { echo \"", "git lfs pre-push \"$@\"")));
  CHECK_FALSE(is_lfs_hook("pre-push", hook("no LFS", "git lfs pre-push \"$@\"\nrun")));
}

TEST_CASE("a remote that is added, moved or removed is a changed address") {
  const std::string one = "[remote \"a\"]\nurl = x\n";
  CHECK(changed_addresses(one, cat(one, "[merge]\nff = only\n")).empty());
  CHECK(changed_addresses(one, "[remote \"a\"]\nurl = y\n") == std::vector<GitSetting>{{"remote.a.url", "y"}});
  CHECK(changed_addresses(one, "") == std::vector<GitSetting>{{"remote.a.url", "(unset)"}});
}

TEST_CASE("of mise's configuration, only what chooses versions is kept") {
  CHECK(mise_versions(
            "[env]\nKEY = 'secret'\n[tools]\nnode = ['20', {version = '18'}]\n[settings]\ntoken = 'secret'\n") ==
        "[tools]\n\"node\" = [\"20\", {\"version\" = \"18\"}]\n[settings]\n");
  CHECK_THAT(mise_versions("[tools"), says("not valid"));
}

TEST_CASE("a program's file names what it needs") {
  const Scratch scratch;
  const ProgramNeeds script = needs_of(scratch.write("t", "#!/bin/sh -e\nexec \"$HOME/app/t\" /opt/x/y\n"), "/home/me");
  CHECK(script.interpreter == "/bin/sh");
  CHECK(contains(script.mentioned, "/home/me/app/t"));
  CHECK(contains(script.mentioned, "/opt/x/y"));
  const ProgramNeeds program = needs_of("/usr/bin/git", "/home/me");
  CHECK_THAT(program.interpreter, says("/ld-"));
  CHECK(contains(program.libraries, "libc.so.6"));
}

TEST_CASE("a damaged program is read without harm") {
  const Scratch scratch;
  const std::string whole = read_file("/usr/bin/env", std::size_t{64} << 20U).value_or("").substr(0, 65536);
  std::mt19937 random(14);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases each time
  for (int round = 0; round < 300; ++round) {
    std::string damaged = whole.substr(0, 1024 + random() % whole.size());
    for (int change = 0; change < 8; ++change) damaged[4 + random() % 1000] = static_cast<char>(random());
    CHECK_NOTHROW(needs_of(scratch.write(cat(round), damaged), "/home/me"));
  }
}

TEST_CASE("a pattern with ** is searched for where a sandbox could see it") {
  const Scratch scratch;
  const std::string work = scratch.path("work");
  const Strings keys{scratch.write("work/a.pem", ""), scratch.write("work/deep/er/b.pem", "")};
  scratch.write("work/deep/c.txt", "");
  scratch.write("work/x/secrets/d.pem", "");
  scratch.write("beside/e.pem", "");
  const std::string pem = scratch.path("**/*.pem");
  const std::string secrets = cat(work, "/**/secrets");
  CHECK(search_deep({pem, secrets}, {work}) ==
        std::map<std::string, Strings>{{pem, keys}, {secrets, {cat(work, "/x/secrets")}}});
  CHECK(search_deep({cat(work, "/none/**/x")}, {work}).empty());
}

TEST_CASE("a Dockerfile that needs BuildKit is told from one that does not") {
  CHECK(buildkit_feature("FROM a\r\nrun \\\r\n  # why\r\n\t--mount=type=cache,target=/c make\r\n") == "run --mount");
  CHECK(buildkit_feature("FROM a\nCOPY --from=b --chmod=755 x /\n") == "COPY --chmod");
  CHECK(buildkit_feature("FROM a\nRUN <<END\nmake\nEND\n") == "a here-document");
  CHECK(buildkit_feature("FROM --platform=$BUILDPLATFORM a\n") == "BUILDPLATFORM");
  CHECK(buildkit_feature("# syntax=docker/dockerfile:1\nFROM a\n# RUN --mount\nCOPY --chown=1 x /\nRUN make --mount\n")
            .empty());
}
