#include "gate/gate.h"

#include "catch.h"
#include "fixtures.h"
#include "gate/launch.h"
#include "store/log.h"

using namespace keepup;

namespace {

// It can prompt once a test has said what happens at the prompt.
struct CountingPrompter : Prompter {
  bool can_prompt() const override { return static_cast<bool>(on_ask); }
  void announce(const Approval& /*approval*/) override { ++announced; }
  void ask(const Approval& approval) override {
    ++asked;
    if (on_ask) on_ask(approval);
  }
  void withdraw(const Approval& /*approval*/, const std::string& /*why*/) override {}
  void tell(const std::string& /*line*/) override {}

  std::function<void(const Approval&)> on_ask;
  int announced = 0;
  int asked = 0;
};

Crossing to_host() { return network_crossing({"a.test", 443}); }

Rule host_rule(Effect effect) {
  return {.id = "the-rule", .kind = CrossingKind::network, .effect = effect, .hosts = {HostPattern("a.test")}};
}

// Opens gates for one command after another, on a database in memory. Connections are asked about.
struct GateRig {
  std::unique_ptr<Gate> open() {
    const std::string run = cat("run", ++runs);
    settings.identity = {"/project", run, run};
    return std::make_unique<Gate>(database, settings, prompter);
  }

  void save_answer(bool allow, Scope scope = Scope::project) {
    save_grant(database, {.project = "/project",
                          .crossing = to_host().id(),
                          .allow = allow,
                          .scope = scope,
                          .granted_by = {DecidedBy::resolve, "me"}});
  }

  template <class Wanted>
  std::vector<Wanted> logged() {
    std::vector<Wanted> found;
    read_events(database, {}, [&](const StoredRecord& /*record*/, const LogEvent& event) {
      if (const auto* wanted = std::get_if<Wanted>(&event)) found.push_back(*wanted);
    });
    return found;
  }

  Database database{"/nonexistent/keepup", Database::Missing::treat_as_empty};
  GateSettings settings{.policy = {.defaults = {{CrossingKind::network, Effect::ask}}},
                        .dial = ApprovalDial::parse("on-request")};
  std::shared_ptr<CountingPrompter> prompter = std::make_shared<CountingPrompter>();
  int runs = 0;
};

}  // namespace

TEST_CASE("a rule decides before any saved answer") {
  GateRig rig;
  rig.save_answer(true);
  rig.settings.policy.rules = {host_rule(Effect::deny)};
  const Decision decision = rig.open()->decide(to_host());
  CHECK_FALSE(decision.allowed);
  CHECK(decision.decided_by == DecidedBy::rule);
  CHECK(decision.rule == "the-rule");
}

TEST_CASE("an allow rule asks nobody") {
  GateRig rig;
  rig.settings.policy.rules = {host_rule(Effect::allow)};
  CHECK(rig.open()->decide(to_host()).allowed);
  CHECK(rig.prompter->announced == 0);
}

TEST_CASE("a kind with no default is denied") {
  GateRig rig;
  const Decision decision = rig.open()->decide(write_crossing("/a"));
  CHECK_FALSE(decision.allowed);
  CHECK(decision.decided_by == DecidedBy::policy_default);
}

TEST_CASE("approval never turns a question into a denial, whatever was saved") {
  GateRig rig;
  rig.save_answer(true);
  CHECK(rig.open()->decide(to_host()).allowed);
  rig.settings.dial = {};
  CHECK(rig.open()->decide(to_host()).decided_by == DecidedBy::approval_never);
}

TEST_CASE("a saved refusal outranks a harness's yes") {
  GateRig rig;
  rig.settings.answers[to_host().id()] = true;
  CHECK(rig.open()->decide(to_host()).decided_by == DecidedBy::client);
  rig.save_answer(false);
  const Decision decision = rig.open()->decide(to_host());
  CHECK_FALSE(decision.allowed);
  CHECK(decision.decided_by.text() == "grant:me");
}

TEST_CASE("with nobody to ask, a request is left pending and the crossing is denied") {
  GateRig rig;
  const Decision decision = rig.open()->decide(to_host());
  CHECK_FALSE(decision.allowed);
  const Approval request = find_pending(rig.database, decision.pending, "/project");
  CHECK(request.request.crossing.target == "a.test:443");
  CHECK(rig.prompter->announced == 1);
  CHECK(rig.prompter->asked == 0);
}

TEST_CASE("an answer at the prompt releases the held crossing") {
  GateRig rig;
  const auto gate = rig.open();
  rig.prompter->on_ask = [&](const Approval& approval) {
    gate->waiter().answer(approval.number, {.allow = true, .by = {DecidedBy::prompt, "me"}});
  };
  const Decision decision = gate->decide(to_host());
  CHECK(decision.allowed);
  CHECK(decision.decided_by.text() == "prompt:me");
}

TEST_CASE("a client cannot answer a question that was not put to it") {
  GateRig rig;
  const Approval approval = find_pending(rig.database, rig.open()->decide(to_host()).pending, "/project");
  rig.open()->waiter().answer(approval.number, {.allow = true});
  CHECK(list_grants(rig.database).empty());
  CHECK(resolve_approval(rig.database, approval, {.allow = true}));
}

TEST_CASE("an answer given once lasts for one command, retries included") {
  GateRig rig;
  rig.save_answer(true, Scope::once);
  const auto first = rig.open();
  CHECK(first->decide(to_host()).allowed);
  CHECK(first->decide(to_host()).allowed);
  first->finish(true, true);
  CHECK_FALSE(rig.open()->decide(to_host()).allowed);
}

TEST_CASE("a command that never started gives its answer back") {
  GateRig rig;
  rig.save_answer(true, Scope::once);
  const auto first = rig.open();
  CHECK(first->decide(to_host()).allowed);
  first->finish(false, true);
  CHECK(rig.open()->decide(to_host()).allowed);
}

TEST_CASE("a revoked answer stops serving the command that holds it") {
  GateRig rig;
  rig.save_answer(true);
  const auto gate = rig.open();
  CHECK(gate->decide(to_host()).allowed);
  revoke_grants(rig.database, to_host().id(), "/project", "me");
  CHECK_FALSE(gate->decide(to_host()).allowed);
}

TEST_CASE("after one timeout the same crossing is not held again") {
  GateRig rig;
  rig.settings.wait = Duration(1);
  const auto gate = rig.open();
  CHECK(gate->decide(to_host()).decided_by == DecidedBy::timeout);
  CHECK(gate->decide(to_host()).decided_by == DecidedBy::timeout);
  CHECK(rig.prompter->asked == 1);
}

TEST_CASE("an interruption denies what is held") {
  GateRig rig;
  const auto gate = rig.open();
  rig.prompter->on_ask = [&](const Approval& /*approval*/) { gate->waiter().cancel_held(); };
  CHECK(gate->decide(to_host()).decided_by == DecidedBy::cancelled);
  CHECK(list_approvals(rig.database, false).empty());
}

TEST_CASE("once the command is over, nothing is held") {
  GateRig rig;
  rig.settings.wait = std::chrono::hours(1);
  const auto gate = rig.open();
  gate->waiter().stop_holding();
  CHECK(gate->decide(to_host()).decided_by == DecidedBy::pending);
}

TEST_CASE("a grant to mount a folder is kept for the next run") {
  GateRig rig;
  const auto gate = rig.open();
  const CrossingOptions options{.mount = "/data"};
  resolve_approval(rig.database, find_pending(rig.database, gate->decide(to_host(), options).pending, "/project"),
                   {.allow = true});
  CHECK(gate->decide(to_host(), options).decided_by == DecidedBy::fence);
  CHECK(mount_grants(rig.database, {"/project", "next", "next"}).size() == 1);
}

TEST_CASE("what cannot be logged is denied") {
  GateRig rig;
  rig.settings.policy.rules = {host_rule(Effect::allow)};
  CHECK(rig.open()->decide(to_host()).allowed);
  rig.database.execute("DROP TABLE log");
  const Decision decision = rig.open()->decide(to_host());
  CHECK_FALSE(decision.allowed);
  CHECK(decision.decided_by == DecidedBy::error);
}

TEST_CASE("a repeated decision is logged once, and then counted") {
  GateRig rig;
  const auto gate = rig.open();
  for (int attempt = 0; attempt < 3; ++attempt) gate->decide(write_crossing("/a"));
  gate->finish(true, true);
  CHECK(rig.logged<DecisionEvent>().size() == 1);
  CHECK(rig.logged<RepeatsEvent>().at(0).attempts.at("keepup:fileWrite:/a") == 3);
  CHECK(gate->denials().at(0).count == 3);
}

TEST_CASE("an allowance and the limit that overrules it are each logged once") {
  GateRig rig;
  const auto gate = rig.open();
  for (int attempt = 0; attempt < 3; ++attempt) {
    gate->record_decision(to_host(), {true, DecidedBy::configuration});
    gate->record_decision(to_host(), {false, DecidedBy::budget});
  }
  CHECK(rig.logged<DecisionEvent>().size() == 2);
}

TEST_CASE("a crossing that is allowed in the end is no longer a denial") {
  GateRig rig;
  const auto gate = rig.open();
  gate->decide(to_host());
  CHECK(gate->denials().size() == 1);
  rig.save_answer(true);
  gate->decide(to_host());
  CHECK(gate->denials().empty());
}

TEST_CASE("denials past the cap are counted and not listed") {
  DenialTally tally;
  for (std::size_t i = 0; i < DenialTally::most_denials; ++i) tally.add(cat(i), {}, {});
  CHECK(tally.has_room_for("0"));
  CHECK_FALSE(tally.has_room_for("new"));
  CHECK(tally.take_unlisted() == 1);
  CHECK(tally.take_unlisted() == 0);
}

TEST_CASE("a secret reaches neither the log nor a request") {
  GateRig rig;
  rig.settings.redact = Redactor({}, {{"API_TOKEN", "madeupvalue"}});
  rig.open()->decide(network_crossing({"madeupvalue.test", 443}));
  CHECK(rig.logged<DecisionEvent>().at(0).crossing.target == "[secret:API_TOKEN].test:443");
  CHECK(list_approvals(rig.database, false).at(0).request.crossing.target == "[secret:API_TOKEN].test:443");
}

TEST_CASE("long targets are cut, and stay apart") {
  GateRig rig;
  const auto gate = rig.open();
  const auto stored = [&](char last) {
    return gate->log().stored_form(write_crossing(std::string(20'000, 'x') + last)).target;
  };
  CHECK(stored('a').size() < 9000);
  CHECK(stored('a') != stored('b'));
}

TEST_CASE("the ceiling is checked before anyone is asked about trust") {
  GateRig rig;
  Configuration config{.caller = made_up_caller(), .profile = profile_of("full-access")};
  config.trust = {{{"/file", "digest"}}, {{Escalation::Kind::caches}}};
  config.own_approval = config.profile.approval;
  config.policy_files = {read_policy(built_in_source("policy/default.yaml"), config.caller)};
  bool asked = false;
  CHECK(admit_sandbox(*rig.open(), config, {}, asked) == LaunchStatus::pending);
  config.ceiling = {parse_source("/config.yaml", Layer::system, "ceiling: {sandbox: read-only}"), config.caller};
  CHECK(admit_sandbox(*rig.open(), config, {}, asked) == LaunchStatus::denied);
  CHECK(rig.prompter->announced == 1);
}

TEST_CASE("a denied path cannot be mounted writable") {
  const Policy policy{{{.kind = CrossingKind::file_write, .pattern = "/data"}},
                      {{CrossingKind::escalation, Effect::allow}}};
  CHECK(evaluate_escalation(policy, {Escalation::Kind::mount_writable, "/data/sub"}).effect == Effect::deny);
  CHECK(evaluate_escalation(policy, {Escalation::Kind::mount_readable, "/data/sub"}).effect == Effect::allow);
}

TEST_CASE("nobody is asked about a line that has a denied command in it") {
  GateRig rig;
  rig.settings.policy = {{{.command = {{"rm"}}}}, {{CrossingKind::command, Effect::ask}}};
  CHECK(admit_command(*rig.open(), {"sh", "-c", "make && rm x"}) == LaunchStatus::denied);
  CHECK(rig.prompter->announced == 0);
  CHECK(admit_command(*rig.open(), {"sh", "-c", "make && ls"}) == LaunchStatus::pending);
  CHECK(rig.prompter->announced == 2);
}
