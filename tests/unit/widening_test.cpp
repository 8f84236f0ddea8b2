#include "profile/widening.h"

#include "catch.h"
#include "fixtures.h"
#include "profile/ceiling.h"

using namespace keepup;

namespace {

// Both are written on top of the `ci` profile.
Strings widened(const std::string& before, const std::string& after) {
  return texts_of(widenings(profile_of("ci", before), profile_of("ci", after)));
}

Ceiling ceiling_of(const std::string& yaml) {
  return {parse_source("/config.yaml", Layer::system, cat("ceiling: ", yaml)), made_up_caller()};
}

}  // namespace

TEST_CASE("no built-in profile widens itself") {
  for (const char* name : {"locked-down", "read-only", "workspace-write", "ci", "full-access"})
    CHECK(widenings(profile_of(name), profile_of(name)).empty());
}

TEST_CASE("a wider mode is a widening, and a narrower one is not") {
  CHECK(widened("", "sandbox: full-access\nnetwork: open") == Strings{"sandbox:full-access", "network:open"});
  CHECK(widened("", "sandbox: read-only\nnetwork: none").empty());
}

TEST_CASE("each thing that is added is named") {
  CHECK(widened("", "additional_directories: [/a]\nreadable_directories: [/b]") ==
        Strings{"mount:rw:/a", "mount:ro:/b"});
  CHECK(widened("", "network: {hosts: {a.test: 127.0.0.1}, host_ports: [1], publish: [2]}") ==
        Strings{"add-host:a.test:127.0.0.1", "host-port:1", "publish:2"});
  CHECK(widened("", "image: other\nruntime: runsc\ncaches: true") == Strings{"image:other", "runtime:runsc", "caches"});
}

TEST_CASE("each restraint that is dropped is named") {
  CHECK(widened("hide: [/key]", "") == Strings{"unhide:/key"});
  CHECK(widened("tools: {deny: [Bash]}", "") == Strings{"unrestrict-tool:Bash"});
  CHECK(widened("network: {denied_domains: [a.test]}", "") == Strings{"undeny-host:a.test"});
  CHECK(widened("", "hide: [/key]\ntools: {deny: [Bash]}").empty());
}

TEST_CASE("a limit widens when it is raised or removed") {
  CHECK(widened("limits: {memory: 1G}", "limits: {memory: 2G}") == Strings{"limit:memory"});
  CHECK(widened("limits: {memory: 1G}", "limits: {memory: none}") == Strings{"limit:memory"});
  CHECK(widened("limits: {memory: none}", "limits: {memory: 1G}").empty());
}

TEST_CASE("asking where there was only denial is a widening") {
  CHECK(widened("", "approval: {network: true}") == Strings{"approval:network"});
  CHECK(widened("approval: on-request", "").empty());
}

TEST_CASE("only a variable that redirects programs is a widening to set") {
  CHECK(widened("", "env: {set: {LD_PRELOAD: /x.so}}") == Strings{"set:LD_PRELOAD"});
  CHECK(widened("", "env: {set: {GREETING: hello}}").empty());
}

TEST_CASE("a route with another budget is another route") {
  const auto route = [](int requests) {
    return cat("routes: {a: {upstream: 'https://a.test', secret: K, base_url_env: U, max_requests: ", requests, "}}");
  };
  CHECK(widened(route(5), route(5)).empty());
  CHECK(widened(route(5), route(500)) == Strings{"route:K:https://a.test"});
}

TEST_CASE("what reaches past the project concerns the machine") {
  const auto concerns = [](const char* text) {
    return concerns_machine(Escalation::parse(text).value_or(Escalation{}), "/w");
  };
  for (const char* text : {"mount:rw:/etc", "mount:ro:/w2", "env:TOKEN", "sandbox:full-access", "allow:file_write:/**",
                           "default:file_write:allow", "allow:escalation:*", "unhide:/w/key"})
    CHECK(concerns(text));
  for (const char* text : {"mount:rw:/w/out", "host:a.test", "sandbox:workspace-write", "allow:file_write:/w/out",
                           "allow:command:make", "default:network:allow"})
    CHECK_FALSE(concerns(text));
}

TEST_CASE("every kind of escalation is read back from its text") {
  using Kind = Escalation::Kind;
  for (std::size_t index = 0; index < names_of(Kind{}).size(); ++index) {
    Escalation escalation{static_cast<Kind>(index), "a:b"};
    if (contains(std::array{Kind::policy_default, Kind::allow_rule, Kind::ask_rule}, escalation.kind))
      escalation.about = CrossingKind::file_write;
    if (!contains(escalation.text(), ':')) escalation.subject.clear();
    CHECK(Escalation::parse(escalation.text()) == escalation);
  }
  CHECK(name_of(Kind::bypass) == "bypass");
  for (const char* text : {"", "mount:/a", "hostile:a", "caches:a", "allow:nothing:a"})
    CHECK_FALSE(Escalation::parse(text));
}

TEST_CASE("a ceiling names what is above it") {
  const Ceiling ceiling = ceiling_of("{sandbox: workspace-write, network: gated, limits: {timeout: 2h}}");
  CHECK(ceiling.exceeded_by(profile_of("ci")).empty());
  CHECK(texts_of(ceiling.exceeded_by(profile_of("full-access"))) ==
        Strings{"sandbox:full-access", "network:open", "limit:timeout"});
}

TEST_CASE("a read-only ceiling forbids writable folders too") {
  const Ceiling ceiling = ceiling_of("{sandbox: read-only}");
  CHECK(ceiling.exceeded_by(profile_of("read-only", "readable_directories: [/a]")).empty());
  CHECK(texts_of(ceiling.exceeded_by(profile_of("read-only", "additional_directories: [/a]"))) ==
        Strings{"mount:rw:/a"});
}

TEST_CASE("a ceiling lowers a built-in limit, and refuses one that was written") {
  const Ceiling ceiling = ceiling_of("{limits: {memory: 1G}}");
  Profile usual = profile_of("ci");
  Profile written = profile_of("ci", "limits: {memory: 2G}");
  ceiling.lower_defaults(usual);
  ceiling.lower_defaults(written);
  CHECK(usual.limits.memory == parse_size("1G"));
  CHECK(texts_of(ceiling.exceeded_by(written)) == Strings{"limit:memory"});
}

TEST_CASE("any ceiling forbids a bypass") {
  CHECK_FALSE(Ceiling().forbids_bypass());
  CHECK(ceiling_of("{bypass: false}").forbids_bypass());
  CHECK(ceiling_of("{network: gated}").forbids_bypass());
}
