#include "catch.h"
#include "digest/digest.h"
#include "fixtures.h"
#include "profile/loader.h"

using namespace keepup;

namespace {

// A home folder and a workspace, whose files a test writes and loads.
class Layers {
 public:
  Layers() { scratch_.write("work/file", ""); }

  void user(const char* name, const std::string& text) const {
    scratch_.write(cat("home/.config/keepup/", name), text);
  }
  void project(const char* name, const std::string& text) const { scratch_.write(cat("work/.keepup/", name), text); }

  Configuration load(const std::string& profile = {}, std::vector<wire::Override> flags = {},
                     const std::optional<ActiveVersion>& version = {}) const {
    const wire::Invocation invocation{
        scratch_.path("work"), {cat("HOME=", scratch_.path("home"))}, profile, std::move(flags)};
    return load_layers(invocation, {[&](const Caller& /*caller*/, const std::string& /*name*/) { return version; }});
  }

  ActiveVersion active(const std::string& text, bool vouched) const {
    const Source source = parse_source(scratch_.path("work/.keepup/published/agent/0001.json"), Layer::project, text);
    return {.id = "v1",
            .chain = chain_from(source, Layer::built_in, made_up_caller()),
            .vouched = vouched,
            .holds_policy = [](const Source& /*policy*/) { return false; }};
  }

 private:
  Scratch scratch_;
};

Effect effect_for(const Policy& policy, const std::string& host) {
  return policy.evaluate(network_crossing({host, 443})).effect;
}

}  // namespace

TEST_CASE("with no files, the profile is workspace-write and needs no trust") {
  const Configuration config = Layers().load();
  CHECK(config.profile.name == "workspace-write");
  CHECK(config.trust.empty());
  CHECK(config.escalations.empty());
}

TEST_CASE("a value replaces the one that it extends, and a list adds to it") {
  const Layers layers;
  layers.user("profiles/base.yaml", "extends: ci\nlimits: {memory: 1G}\nenv: {inherit: [A]}");
  layers.user("profiles/top.yaml", "extends: base\nlimits: {memory: 2G}\nenv: {inherit: [B]}");
  const Profile profile = layers.load("top").profile;
  CHECK(profile.limits.memory == parse_size("2G"));
  CHECK(profile.inherited_variables == Strings{"A", "B"});
  CHECK(profile.base == "ci");
}

TEST_CASE("a flag has the last word, and each value knows where it came from") {
  const Layers layers;
  layers.user("profiles/mine.yaml", "limits: {memory: 1G, pids: 50}");
  const Profile profile = layers.load("mine", {{"--memory", "limits.memory", "3G"}}).profile;
  CHECK(profile.limits.memory == parse_size("3G"));
  CHECK(profile.setting("limits.memory").layer == Layer::flag);
  CHECK(profile.setting("limits.pids").place.ends_with("mine.yaml:1:28"));
  CHECK(profile.setting("limits.shm").layer == Layer::built_in);
}

TEST_CASE("a profile that extends nothing grants nothing") {
  const Layers layers;
  layers.user("profiles/bare.yaml", "description: bare");
  const Profile profile = layers.load("bare").profile;
  CHECK(profile.sandbox_mode == SandboxMode::read_only);
  CHECK(profile.network == NetworkMode::none);
}

TEST_CASE("a cycle of profiles, and a built-in name, are refused") {
  const Layers layers;
  layers.user("profiles/a.yaml", "extends: b");
  layers.user("profiles/b.yaml", "extends: a");
  CHECK_THROWS_WITH(layers.load("a"), says("extends itself"));
  CHECK_NOTHROW(layers.load("ci"));
  layers.project("profiles/ci.yaml", "sandbox: full-access");
  CHECK_THROWS_WITH(layers.load("ci"), says("reserved"));
}

TEST_CASE("a project cannot slip a file in beneath the user's profile") {
  const Layers layers;
  layers.user("profiles/base.yaml", "sandbox: read-only");
  layers.user("profiles/mine.yaml", "extends: base");
  layers.project("profiles/base.yaml", "sandbox: full-access");
  CHECK(layers.load("mine").profile.sandbox_mode == SandboxMode::read_only);
  CHECK(layers.load("base").profile.sandbox_mode == SandboxMode::full_access);
}

TEST_CASE("an unknown key is named with its place") {
  const Layers layers;
  layers.user("profiles/typo.yaml", "limits:\n  memroy: 1G");
  CHECK_THROWS_WITH(layers.load("typo"), says("typo.yaml:2:3: unknown key 'memroy'"));
}

TEST_CASE("naming a host on the command line opens the gate, unless the network was turned off there") {
  const Layers layers;
  const wire::Override host{"--allow-host", "network.allowed_domains", "a.test"};
  CHECK(layers.load("locked-down", {host}).profile.network == NetworkMode::gated);
  CHECK_THROWS_WITH(layers.load("", {host, {"--network", "network.mode", "none"}}), says("--network none"));
}

TEST_CASE("a project's profile needs trust only for what it widens") {
  const Layers layers;
  layers.project("profiles/tight.yaml", "extends: workspace-write\nlimits: {memory: 1G}");
  layers.project("profiles/wide.yaml", "extends: workspace-write\nenv: {inherit: [TOKEN]}");
  CHECK(layers.load("tight").trust.empty());
  CHECK(texts_of(layers.load("wide").trust.widenings) == Strings{"env:TOKEN"});
}

TEST_CASE("a project that chooses a wider default profile needs trust for that") {
  const Layers layers;
  layers.project("config.yaml", "profile: full-access");
  CHECK(contains(texts_of(layers.load().trust.widenings), "sandbox:full-access"));
  CHECK(layers.load("ci").trust.empty());
}

TEST_CASE("trust is for the exact bytes of a file") {
  const Layers layers;
  const std::string text = "rules: [{host: a.test, decision: allow}]";
  layers.project("policy.yaml", text);
  CHECK(layers.load().trust.answered_by({sha256_hex(text)}));
  layers.project("policy.yaml", cat(text, '\n'));
  CHECK_FALSE(layers.load().trust.answered_by({sha256_hex(text)}));
}

TEST_CASE("an untrusted policy's denials hold, and its allowances do not") {
  const Layers layers;
  layers.project("policy.yaml", "rules: [{host: a.test, decision: allow}, {host: b.test, decision: deny}]");
  const Configuration config = layers.load();
  CHECK(effect_for(config.policy(false), "a.test") == Effect::ask);
  CHECK(effect_for(config.policy(false), "b.test") == Effect::deny);
  CHECK(effect_for(config.policy(true), "a.test") == Effect::allow);
}

TEST_CASE("an ask that would turn the user's denial into a question is a widening") {
  const Layers layers;
  layers.project("policy.yaml", "rules: [{host: a.test, decision: ask}]");
  CHECK(layers.load().trust.empty());
  layers.user("policy.yaml", "defaults: {network: deny}");
  CHECK(texts_of(layers.load().trust.widenings) == Strings{"ask:network:a.test"});
  CHECK(effect_for(layers.load().policy(false), "a.test") == Effect::deny);
}

TEST_CASE("a trusted project still cannot lift the user's deny rule") {
  const Layers layers;
  layers.user("policy.yaml", "rules: [{host: a.test, decision: deny}]");
  layers.project("policy.yaml", "rules: [{host: '*.test', decision: allow}]");
  const Policy policy = layers.load().policy(true);
  CHECK(effect_for(policy, "a.test") == Effect::deny);
  CHECK(effect_for(policy, "b.test") == Effect::allow);
}

TEST_CASE("an active version takes the place of its draft") {
  const Layers layers;
  layers.project("profiles/agent.yaml", "extends: ci");
  CHECK(layers.load("agent").profile.base == "ci");
  const Configuration config = layers.load("agent", {}, layers.active("extends: locked-down", true));
  CHECK(config.profile.base == "locked-down");
  CHECK(config.profile.version == "v1");
}

TEST_CASE("a signature answers for the project, and not for the user's machine") {
  const Layers layers;
  const std::string text = "extends: workspace-write\nnetwork: {allowed_domains: [a.test]}\nenv: {inherit: [TOKEN]}";
  CHECK(texts_of(layers.load("agent", {}, layers.active(text, true)).trust.widenings) == Strings{"env:TOKEN"});
  CHECK(texts_of(layers.load("agent", {}, layers.active(text, false)).trust.widenings) ==
        Strings{"host:a.test", "env:TOKEN"});
}

TEST_CASE("a record that is not sound rejects the launch") {
  const Configuration config = Layers().load("agent", {}, ActiveVersion{.problem = "it was edited"});
  CHECK_THAT(config.rejection, says("it was edited"));
  CHECK(config.profile.base == "locked-down");
}
