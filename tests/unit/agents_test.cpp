#include <random>

#include "agents/agent_settings.h"
#include "agents/hook.h"
#include "agents/hook_entries.h"
#include "agents/own_rules.h"
#include "base/shell.h"
#include "catch.h"
#include "client/screen_modes.h"
#include "fixtures.h"
#include "profile/agent_profile.h"
#include "profile/dotenv.h"
#include "yaml/toml.h"

using namespace keepup;
using namespace keepup::agents;

namespace {

Profile agent_profile(const std::string& name, const Environment& environment) {
  const Caller caller = made_up_caller(environment);
  Profile profile = profile_of("workspace-write");
  apply_recipe(profile, std::make_shared<const Recipe>(load_recipe(name, caller)), caller);
  return profile;
}

std::string random_text(std::mt19937& random) {
  constexpr std::array pieces{"a", " ", "'", "\"", "\\", "\n", "\t", "$", "#", "=", ".", "é", "[", "`"};
  std::string text;
  for (std::size_t left = random() % 8; left > 0; --left) text += pieces.at(random() % pieces.size());
  return text;
}

}  // namespace

TEST_CASE("every built-in recipe loads, and routes nothing without a key") {
  const Strings names = recipe_names(made_up_caller());
  CHECK(names == Strings{"claude", "codex", "gemini", "opencode"});
  for (const std::string& name : names) CHECK(agent_profile(name, {}).routes.empty());
}

TEST_CASE("of an agent's keys for one API, the first that is set is routed") {
  CHECK(routed_keys(agent_profile("claude", {{"ANTHROPIC_API_KEY", "a"}, {"CLAUDE_CODE_OAUTH_TOKEN", "b"}})) ==
        Strings{"ANTHROPIC_API_KEY"});
  CHECK(routed_keys(agent_profile("claude", {{"ANTHROPIC_API_KEY", " "}, {"CLAUDE_CODE_OAUTH_TOKEN", "b"}})) ==
        Strings{"CLAUDE_CODE_OAUTH_TOKEN"});
}

TEST_CASE("a local model with no key is reached as a host port") {
  CHECK(agent_profile("codex", {{"OPENAI_BASE_URL", "http://localhost:11434/v1"}}).host_ports.at(0).host == 11434);
  CHECK_THROWS_WITH(agent_profile("codex", {{"OPENAI_BASE_URL", "localhost"}}), says("OPENAI_BASE_URL"));
}

TEST_CASE("an agent's settings lose their secrets, and keep the names of variables") {
  const Json users =
      Json::parse(R"({"env": {"GH_TOKEN": "t", "EDITOR": "vi", "API_KEY": "${MINE}"}, "env_key": "MY_KEY",
      "headers": {"Authorization": "Bearer b"}, "args": ["--api-key", "k", "--token=t", "--port", "1"]})");
  Strings left_out;
  CHECK(
      settings_for_inside(users, {}, {}, left_out).dump() ==
      R"({"env":{"EDITOR":"vi","API_KEY":"${MINE}"},"env_key":"MY_KEY","headers":{},"args":["--api-key","","","--port","1"]})");
  CHECK(left_out == Strings{"env.GH_TOKEN", "headers.Authorization", "args"});
}

TEST_CASE("a token is taken out of a header or a URL, and a permission is left as it is") {
  const Json users =
      Json::parse(R"j({"args": ["Authorization: Bearer abc", "Bearer ${MINE}"], "url": "https://a.test/?apiKey=k&v=1",
      "GH_PAT": "p", "deny": ["Bash(export API_TOKEN=*)"]})j");
  Strings left_out;
  CHECK(
      settings_for_inside(users, {}, {}, left_out).dump() ==
      R"j({"args":["Authorization: Bearer ","Bearer ${MINE}"],"url":"https://a.test/?apiKey=&v=1","deny":["Bash(export API_TOKEN=*)"]})j");
}

TEST_CASE("an agent's own permissions are matched against each command of a script") {
  const Json permissions = Strings{"Read(rm)", "Bash(rm:*)", "Bash(git push *)"};
  for (const char* script : {"rm", "ls && /bin/rm -f a", "f() { rm a; }; f"})
    CHECK(covering_permission(permissions, script) == "Bash(rm:*)");
  CHECK(covering_permission(permissions, "timeout 5 git -C sub push") == "Bash(git push *)");
  for (const char* script : {"rmdir a", "echo rm", "git pull"}) CHECK(covering_permission(permissions, script).empty());
}

TEST_CASE("keepup's hooks go in once and come out whole") {
  const Json own =
      Json::parse(R"({"hooks": {"PreToolUse": [{"hooks": [{"command": "lint keepup hook"}]}], "Stop": []}})");
  const Json hooked = with_own_hooks(with_own_hooks(own, "/old/keepup hook", {}), "'/a b/keepup' hook", {});
  CHECK(own_hook_commands(hooked) == Strings{"'/a b/keepup' hook || exit 2"});
  CHECK(without_own_hooks(hooked).dump() == own.dump());
}

TEST_CASE("any path survives as a TOML key, and any text as a value or a wrapped command") {
  std::mt19937 random(17);
  for (int round = 0; round < 300; ++round) {
    const std::string text = random_text(random);
    const Json settings = Json::object({{cat('/', text), Json::List{text, 1, true, Json::object({{"in", text}})}}});
    CHECK(parse_toml(emit_toml(settings), "config.toml").dump() == settings.dump());
    CHECK(split_words(portable_line({"echo", text})) == Strings{"echo", text});
  }
}

TEST_CASE("a .env file as people write it") {
  const Environment expected{{"A", "1"}, {"B", "two words"}, {"C", "x\ny"}, {"D", "$A#b"}, {"E", ""}};
  CHECK(parse_dotenv("\xEF\xBB\xBF# note\r\nexport A = 1 # one\r\nB='two words'\r\nC=\"x\\ny\"\r\n\r\nD=$A#b\r\nE=",
                     ".env") == expected);
  CHECK_THROWS_WITH(parse_dotenv("A=1\nmade-up-token\n", ".env"), says(".env:2") && !says("made-up"));
  CHECK_THROWS_WITH(parse_dotenv("A=\"open\n", ".env"), says("never closed"));
}

TEST_CASE("a question switches a program's terminal modes off, and on again") {
  ScreenModes modes;
  modes.watch("\x1b[?2004h\x1b[?25l");
  for (const char* sequence : {"\x1b[?1049h", "\x1b[?2004l", "\x1b[?25h"}) CHECK(has_text(modes.covering(), sequence));
  for (const char* sequence : {"\x1b[?1049l", "\x1b[?2004h", "\x1b[?25l"})
    CHECK(has_text(modes.uncovering(), sequence));
  modes.watch("\x1b[?1049h");
  CHECK_FALSE(has_text(modes.covering() + modes.uncovering(), "1049"));
}
