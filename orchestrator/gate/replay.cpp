#include "gate/replay.h"

#include "gate/launch.h"
#include "plan/prepare.h"
#include "rules/login_crossings.h"
#include "store/log.h"

namespace keepup {
namespace {

bool writes_freely(const std::string& path, const Fence& fence, const std::string& workspace) {
  // All of git's everyday writes are logged as one, to its folder.
  return !fence.is_boundary() || fence.may_write_freely(path) ||
         (fence.admits_git_files() && path == git_layout(workspace).common);
}

// What the fence decides before policy has a say, if anything.
std::optional<Effect> fence_effect(const Crossing& crossing, const Configuration& config, const Fence& fence) {
  const Profile& profile = config.profile;
  if (crossing.kind == CrossingKind::sign && !profile.ssh_agent) return Effect::deny;

  if (needs_network(crossing.kind) && profile.network != NetworkMode::gated)
    return profile.network == NetworkMode::open ? Effect::allow : Effect::deny;
  if (crossing.kind == CrossingKind::network && crossing.endpoint.host == "localhost" &&
      std::ranges::count(profile.host_ports, crossing.endpoint.port, &PortPair::host) > 0)
    return Effect::allow;
  if (crossing.kind == CrossingKind::file_write && writes_freely(crossing.target, fence, config.caller.workspace))
    return Effect::allow;
  if (crossing.kind == CrossingKind::file_write && !fence.holds_writes()) return Effect::deny;
  return std::nullopt;
}

std::vector<std::pair<Crossing, PolicyMatch>> evaluate_logged(const Crossing& logged, const Policy& policy) {
  const CrossingKind kind = logged.kind;
  const std::string& target = logged.target;
  Strings words = logged.args;
  if (kind == CrossingKind::command) {
    words.insert(words.begin(), logged.tool);
    return policy.evaluate_launch(words);
  }
  if (uses_login(kind)) {
    try {
      Crossing again = parse_login_crossing(kind, target);
      again.tool = logged.tool;
      return {{again, policy.evaluate(again)}};
    } catch (const Error&) {
      // It was refused for its form, before any rule was asked.
      return {{logged, {}}};
    }
  }
  Crossing crossing =
      kind == CrossingKind::tool ? tool_crossing(logged.tool, parse_tool_arguments(words)) : Crossing{kind, target};
  if (kind == CrossingKind::file_write) crossing.target = written_path(target, words);
  const std::size_t colon = target.rfind(':');
  if (kind == CrossingKind::network)
    crossing.endpoint = {target.substr(0, colon),
                         static_cast<std::uint16_t>(parse_integer(target.substr(colon + 1)).value_or(0))};
  return {{crossing, policy.evaluate(crossing)}};
}

}  // namespace

std::vector<Replayed> replay_run(Database& database, const std::string& run, const Configuration& config,
                                 const Policy& policy) {
  std::vector<Replayed> replayed;
  std::set<std::string> seen;
  const auto add = [&](const Crossing& crossing, Effect effect) {
    if (effect == Effect::ask && !config.profile.approval.asks(crossing.kind)) effect = Effect::deny;
    if (seen.insert(crossing.kind == CrossingKind::request ? cat(crossing.tool, crossing.id()) : crossing.id()).second)
      replayed.push_back({crossing, effect});
  };
  // The widenings that count are the other profile's, not those that the run had.
  for (const Escalation& target : config.escalations) {
    const PolicyMatch match = policy.evaluate(escalation_crossing(target));
    add(escalation_crossing(target), needs_own_answer(target, match, config.profile) ? Effect::ask : match.effect);
  }
  const Fence fence = sketch_fence(config);
  read_events(database, {.run = run, .only_decisions = true},
              [&](const StoredRecord& /*record*/, const LogEvent& event) {
                const Crossing& logged = std::get<DecisionEvent>(event).crossing;
                if (logged.kind == CrossingKind::escalation) return;
                for (const auto& [crossing, match] : evaluate_logged(logged, policy))
                  add(crossing, fence_effect(crossing, config, fence).value_or(match.effect));
              });
  return replayed;
}

}  // namespace keepup
