#include <fcntl.h>
#include <unistd.h>

#include "base/json.h"
#include "base/path.h"
#include "catch.h"
#include "client/screen_modes.h"
#include "fixtures.h"
#include "gate/redactor.h"
#include "git/config_changes.h"
#include "git/programs.h"
#include "host/docker_config.h"
#include "plan/unenforced.h"
#include "workspace/tripwire.h"
#include "writes/stand_ins.h"

using namespace keepup;

TEST_CASE("a path that is absent differs from one that cannot be looked at") {
  const Scratch scratch;
  const std::string folder = parent_of(scratch.write("file", "text"));
  for (const std::string& absent : {child_of(folder, "none"), child_of(folder, "file/beneath")}) {
    CHECK_FALSE(file_info(absent));
    CHECK_FALSE(exists(absent));
    CHECK(list_folder(absent).empty());
  }
  // Root may read any folder, but a name that is too long fails for everyone.
  const std::string unknown = child_of(folder, std::string(300, 'x'));
  CHECK_THROWS_AS(file_info(unknown), Error);
  CHECK_THROWS_AS(exists(unknown), Error);
  CHECK_THROWS_AS(list_folder(unknown), Error);
  CHECK_THROWS_AS(read_file(unknown), Error);
  CHECK_FALSE(best_effort::exists(unknown));
  CHECK(list_folder(folder) == Strings{"file"});
}

TEST_CASE("two snapshots differ by what changed, and by what could not be checked") {
  const auto changes = [](const Snapshot& before, const Snapshot& after) {
    Strings lines;
    for (const auto& [path, change] : differences(before, after)) lines.push_back(cat(path, ' ', change));
    return lines;
  };
  const Snapshot start{.files = {{"/none/a", {.size = 1}}, {"/none/d/b", {.size = 1}}}};
  CHECK(changes(start, start).empty());
  CHECK(changes(start, {.files = {{"/none/a", {.size = 2}}, {"/none/c", {}}}}) ==
        Strings{"/none/a changed", "/none/c created", "/none/d/b removed"});
  CHECK(changes(start, {.files = {{"/none/a", {.size = 1}}}, .unchecked = {{"/none/d", "closed"}}}) ==
        Strings{"/none/d not checked (closed)"});
  CHECK(changes({}, {.files = {{"/none/lib/.git/config", {}}}, .nested = {"/none/lib/.git"}}) ==
        Strings{"/none/lib/.git added as a nested repository"});
}

TEST_CASE("the files that a git setting runs") {
  const auto run_by = [](const char* key, const char* value) {
    return paths_run_by({key, value}, [](const std::string& word) { return word == "tidy"; });
  };
  CHECK(run_by("core.hookspath", "hooks") == Strings{"hooks"});
  CHECK(run_by("core.fsmonitor", "tools/watch --all") == Strings{"tools/watch"});
  CHECK(run_by("filter.a.clean", "python3 strip.py %f") == Strings{"strip.py"});
  CHECK(run_by("alias.t", "!sh tidy && $PWD/more") == Strings{"tidy", "./more"});
  CHECK(run_by("alias.t", "log origin/main").empty());
  CHECK(run_by("core.pager", "less -R").empty());
  CHECK(run_by("alias.t", "!f() { git add package.json src/; make tidy; }; f").empty());
  CHECK(run_by("alias.t", "!git add package.json && node bump.js") == Strings{"bump.js"});
  for (const char* script : {"!cat tidy | sh -e", "!make -f tidy", "!git bisect run tidy", "!eval \"$(cat tidy)\""})
    CHECK(run_by("alias.t", script) == Strings{"tidy"});
  CHECK(run_by("user.name", "a/b").empty());
}

TEST_CASE("a change to an existing remote is risky, and a new remote is not") {
  const std::string before = "[remote \"o\"]\nurl = https://a.test\n";
  using Settings = std::vector<GitSetting>;
  CHECK(risky_git_changes(before, before + "[remote \"p\"]\nurl = https://b.test\n").empty());
  CHECK(risky_git_changes(before, "[remote \"o\"]\nurl = https://b.test\n") ==
        Settings{{"remote.o.url", "https://b.test"}});
  CHECK(risky_git_changes(before, before + "pushurl = https://b.test\n") ==
        Settings{{"remote.o.pushurl", "https://b.test"}});
  CHECK(risky_git_changes(before, "") == Settings{{"remote.o.url", "(unset)"}});
}

TEST_CASE("a new origin is risky only beside another remote") {
  const std::string fork = "[remote \"fork\"]\nurl = https://a.test\n";
  const std::string origin = "[remote \"origin\"]\nurl = https://b.test\n";
  CHECK(risky_git_changes("", origin).empty());
  CHECK(risky_git_changes(fork, fork + origin) == std::vector<GitSetting>{{"remote.origin.url", "https://b.test"}});
}

TEST_CASE("a URL's password is taken out, and shell syntax in its place is told apart") {
  const Redactor redact;
  const auto shown = [&](const char* password) { return redact(cat("true https://u:", password, "@a.test")); };
  CHECK(shown("one") == "true https://u:[secret]@a.test");
  CHECK(shown(";id;").starts_with("true https://u:[secret with shell syntax "));
  CHECK(shown(";id;") == redact(shown(";id;")));
  CHECK(shown(";id;") != shown(";ls;"));
}

TEST_CASE("a secret is found whatever is escaped in it") {
  Profile profile;
  profile.inherited_variables = {"PASS"};
  const Redactor redact(profile, {{"PASS", "caf\xc3\xa9 $ix&\"7"}});
  for (const char* spelling :
       {"caf\xc3\xa9\\ \\$ix\\&\\\"7", "caf\xc3\xa9 \\$ix&\\\"7", R"(caf\u00e9 $ix&\"7)", R"(caf\\u00e9 $ix&\\\"7)"})
    CHECK(redact(cat("'a' ", spelling, " \\b ", spelling)) == "'a' [secret:PASS] \\b [secret:PASS]");
}

TEST_CASE("a secret is found before and after a program has quoted it") {
  Profile profile;
  profile.inherited_variables = {"PASS"};
  const std::string value = "it's one\n\"two\"";
  const Redactor redact(profile, {{"PASS", value}});
  CHECK(redact(cat("a ", value, " b")) == "a [secret:PASS] b");
  CHECK(redact.line({"id", value}) == "id '[secret:PASS]'");
  CHECK(redact(Json(value).dump()) == "\"[secret:PASS]\"");
  CHECK(redact(Strings{"-kit's", "one", "\"two\""}) == Strings{"-k[secret:PASS]", "[secret:PASS]", "[secret:PASS]"});
  CHECK(redact(std::string("it's two")) == "it's two");

  const Redactor earlier;
  CHECK(earlier(value) == value);
  earlier.merge(redact);
  CHECK(earlier(value) == "[secret:PASS]");
}

TEST_CASE("a path rule is unenforced exactly where it meets a writable mount") {
  SandboxPlan plan;
  plan.workspace = HostPath("/w");
  plan.fence = Fence({}, {mount("/w", Access::read_write, MountRole::workspace),
                          mount("/w/kept", Access::read_only, MountRole::guard)});
  const auto is_unenforced = [&](const char* pattern, Effect effect = Effect::deny) {
    Policy policy;
    policy.rules = {{.kind = CrossingKind::file_write, .effect = effect, .pattern = pattern}};
    return !unenforced_rules(policy, plan).empty();
  };
  for (const char* pattern : {"/w/*.pem", "/w/new", "/**/id_rsa", "/*/a"}) CHECK(is_unenforced(pattern));
  for (const char* pattern : {"/w/kept", "/w/kept/*.pem", "/other/*", "/x*/a"}) CHECK_FALSE(is_unenforced(pattern));
  CHECK_FALSE(is_unenforced("/w/*.pem", Effect::allow));
}

TEST_CASE("only the screen modes that were left changed are undone") {
  const std::string output = "\x1b[?1049;1000h\x1b[?25ltext\x1b[31m\x1b[?1000l";
  for (std::size_t split_at = 0; split_at <= output.size(); ++split_at) {
    ScreenModes modes;
    modes.watch(output.substr(0, split_at));
    modes.watch(output.substr(split_at));
    REQUIRE(modes.undoing() == "\x1b[?25h\x1b[?1049l\x1b[0m");
    modes.watch("\x1b[?25h\x1b[?1049l");
    REQUIRE(modes.undoing().empty());
  }
}

TEST_CASE("a stand-in is judged once it is closed, or its command has ended") {
  for (const bool closed : {true, false}) {
    StandIns stand_ins;
    wire::WriteAttempt attempt;
    attempt.command = 7;
    attempt.flags = O_WRONLY;
    Fd file = stand_ins.open(attempt);
    REQUIRE(write_all(file.get(), "text"));
    CHECK(stand_ins.take_finished().empty());
    CHECK(stand_ins.take_finished(8).empty());
    if (closed) file = Fd();
    const auto finished = closed ? stand_ins.take_finished() : stand_ins.take_finished(7);
    REQUIRE(finished.size() == 1);
    CHECK(finished[0].content.value_or("") == "text");
  }
}

TEST_CASE("the engine's timeout covers its first answer too") {
  Environment environment{{"DOCKER_HOST", "unix:///nonexistent/engine.sock"}};
  CHECK(find_engine(environment).ping_patience == std::chrono::seconds(10));
  environment.emplace("KEEPUP_ENGINE_TIMEOUT", "5m");
  CHECK(find_engine(environment).ping_patience == std::chrono::minutes(5));
}
