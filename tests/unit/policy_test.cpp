#include "rules/policy.h"

#include <random>

#include "catch.h"
#include "git/config_changes.h"
#include "git/files.h"

using namespace keepup;

namespace {

Rule command_rule(const char* pattern, Effect effect, Strings with = {}) {
  return {.effect = effect, .pattern = pattern, .command = {split_words(pattern), std::move(with)}};
}

Policy policy_of(Effect fallback, std::vector<Rule> rules) {
  return {std::move(rules), {{CrossingKind::command, fallback}}};
}

std::string decide(const Policy& policy, const std::string& script) {
  return name_of(policy.evaluate_line({"bash", "-lc", script}).effect);
}

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  Rule rule() {
    return command_rule(pick({"git", "git push", "git *", "npm publish", "*", "make", "env", "sh", "test"}), effect(),
                        Strings(random_() % 2, "-f"));
  }
  Effect effect() { return static_cast<Effect>(random_() % 3); }
  std::string script() {
    std::string text;
    for (auto parts = 1 + random_() % 3; parts > 0; --parts) {
      text += cat(pick({"", "env ", "PATH=x ", "timeout 5 "}),
                  pick({"git push", "git -C a log", "npm publish", "make", "test", "$X git"}), pick({"", " -f"}),
                  parts > 1 ? pick({" && ", " | ", "; "}) : "");
    }
    return text;
  }
  Policy policy() {
    Policy made = policy_of(effect(), {});
    made.scripts["test"] = {{"make", "-f"}};
    for (auto count = random_() % 6; count > 0; --count) made.rules.push_back(rule());
    return made;
  }
  std::mt19937& random() { return random_; }

 private:
  const char* pick(std::initializer_list<const char*> choices) {
    return *(choices.begin() + random_() % choices.size());
  }
  std::mt19937 random_;
};

}  // namespace

TEST_CASE("a restriction sees through spelling") {
  const Policy policy = policy_of(Effect::allow, {command_rule("git push", Effect::deny)});
  for (const char* script :
       {"git push", "/usr/bin/git push origin",
        "A=1 env -u B nice -n 5 timeout -s KILL 9 git -C sub -c a=b --no-pager push", "true; (cd x && g'i't \"push\")",
        "echo $(git push)", "echo \"`git push`\"", "cat <<E\n$(git push)\nE", "if true; then git push; fi",
        "for a in b; do git push; done", "sh -ec 'git push'", "eval git push", "diff <(git push) x", "git \\\n push",
        "/usr/lib/git-core/git-push", "X=$(git push)", "git push &>log"}) {
    INFO(script);
    CHECK(decide(policy, script) == "deny");
  }
  for (const char* script :
       {"git pull", "echo git push", "git commit -m 'git push'", "cat <<'E'\n`git push` && git push\nE",
        "true # git push", "command -v git", "echo $((1 + 2))"}) {
    INFO(script);
    CHECK(decide(policy, script) == "allow");
  }
}

TEST_CASE("what cannot be parsed gets the default, or a question if it names a restricted program") {
  const Policy policy = policy_of(Effect::allow, {command_rule("git push", Effect::deny)});
  CHECK(decide(policy, "f() { ls; }; f") == "allow");
  CHECK(decide(policy, "f() { git push; }; f") == "ask");
  CHECK(decide(policy, "P=git; $P push") == "ask");
  CHECK(decide(policy_of(Effect::deny, {command_rule("*", Effect::allow)}), "echo 'open") == "deny");
  CHECK_FALSE(split_script(std::string(100'000, '(')));
}

TEST_CASE("an allow does not look through what changes the program") {
  const Policy policy =
      policy_of(Effect::ask, {command_rule("make check", Effect::allow), command_rule("git log", Effect::allow)});
  for (const char* script :
       {"make check", "APP_MODE=test make check 2>&1", "timeout 5 make check >out", "git -C sub log | git log"})
    CHECK(decide(policy, script) == "allow");
  for (const char* script : {"PATH=. make check", "env LD_PRELOAD=x make check", "PATH=.; make check",
                             "git -c core.pager=x log", "make check; ls", "make", "make check $(ls)"}) {
    INFO(script);
    CHECK(decide(policy, script) == "ask");
  }
}

TEST_CASE("`with` finds an option anywhere") {
  const Policy policy = policy_of(Effect::allow, {command_rule("git push", Effect::ask, {"--force", "-f"})});
  for (const char* script : {"git push -f", "git push origin main --force", "git push -uf"})
    CHECK(decide(policy, script) == "ask");
  for (const char* script : {"git push", "git push --follow-tags", "git fetch -f"})
    CHECK(decide(policy, script) == "allow");
}

TEST_CASE("a script's name and body stand for each other") {
  for (const char* pattern : {"test", "python3 -m pytest"}) {
    Policy policy = policy_of(Effect::ask, {command_rule(pattern, Effect::allow)});
    policy.scripts["test"] = {{"python3", "-m", "pytest"}};
    CHECK(decide(policy, "test -x && python3 -m pytest -q") == "allow");
    CHECK(decide(policy, "python3 -m http.server") == "ask");
  }
}

TEST_CASE("rule order never matters, and a deny rule never allows more") {
  for (unsigned seed = 0; seed < 3000; ++seed) {
    Generator generate(seed);
    Policy policy = generate.policy();
    const Strings argv{"sh", "-c", generate.script()};
    INFO("seed " << seed << ": " << argv[2]);
    const Effect before = policy.evaluate_line(argv).effect;
    std::shuffle(policy.rules.begin(), policy.rules.end(), generate.random());
    REQUIRE(policy.evaluate_line(argv).effect == before);
    policy.rules.push_back(generate.rule());
    policy.rules.back().effect = Effect::deny;
    REQUIRE(policy.evaluate_line(argv).effect >= before);
  }
}

TEST_CASE("git's ordinary files are told from those it obeys") {
  for (const char* path : {"index.lock", "ORIG_HEAD", "refs/heads/config", "logs/HEAD", "packed-refs.new",
                           "objects/info/packs", "info/refs_x"})
    CHECK(is_ordinary_git_file(path));
  for (const char* path : {"config", "config.worktree", "commondir", "gitdir", "hooks/A_HEAD", "info/attributes",
                           "objects/info/alternates", "modules/x/config", "index/../config"}) {
    INFO(path);
    CHECK_FALSE(is_ordinary_git_file(path));
  }
}

TEST_CASE("only harmless git settings may change") {
  const std::string before = "[core]\n\tbare = false\n\teditor = vi\n";
  CHECK(risky_git_changes(before, before + "[remote \"o\"]\n\turl = git@h:a/b\n[branch \"m\"]\n\tremote = o ; note\n")
            .empty());
  for (const char* added : {"[core]\nfsmonitor = x", "[CORE] HooksPath=x", "[include]\npath = ../x",
                            "[remote \"o\"]\nurl = ext::sh", "[remote \"o\"]\nuploadpack = x", "[alias]\nst = !x",
                            "[remote \"o\"]\nurl = \"evil\"://x", "[user]\nname = a # \\\n[core]\npager = x",
                            "[user]\nname = \"a", "[submodule \"s\"]\nupdate = !x", "[user]\rname=a"}) {
    INFO(added);
    CHECK_FALSE(risky_git_changes(before, before + added).empty());
  }
  CHECK(risky_git_changes(before, "[core]\n\tbare = false\n") == std::vector<GitSetting>{{"core.editor", "(unset)"}});
}
