#include "gate/replay.h"

#include "base/files.h"
#include "base/path.h"
#include "profile/host/sensitive.h"
#include "store/log.h"

namespace keepup {
namespace {

bool writes_freely(const std::string& path, const Configuration& config) {
  const auto holds = [&](const std::string& folder) { return is_within(path, folder); };
  const Profile& profile = config.profile;
  const std::string& workspace = config.site.workspace;
  if (profile.fence == Fence::full_access) return true;
  if (profile.fence == Fence::workspace_write && profile.watch_writes && path == git_layout(workspace).common)
    return true;
  const bool guarded = std::ranges::any_of(protected_by_name(workspace), holds) ||
                       std::ranges::any_of(profile.restricted, [&](const std::string& named) {
                         return holds(best_effort::real_path_so_far(named));
                       });
  return !guarded && ((profile.fence == Fence::workspace_write && holds(workspace)) ||
                      std::ranges::any_of(profile.writable, holds));
}

// What the fence decides before policy has a say, if anything.
std::optional<Decision> fence_decision(const Crossing& crossing, const Configuration& config) {
  const Profile& profile = config.profile;
  if (crossing.kind == Kind::network && profile.network != NetworkMode::gated)
    return profile.network == NetworkMode::open ? Decision::allow : Decision::deny;
  if (crossing.kind == Kind::network && crossing.endpoint.host == "localhost" &&
      contains(profile.host_ports, crossing.endpoint.port))
    return Decision::allow;
  if (crossing.kind == Kind::file_write && writes_freely(crossing.target, config)) return Decision::allow;
  if (crossing.kind == Kind::file_write && !profile.watch_writes) return Decision::deny;
  return std::nullopt;
}

std::vector<std::pair<Crossing, Judgement>> judge_record(const Json& record, const Policy& policy) {
  const Kind kind = parse_name<Kind>(record["kind"].text(), "kind");
  const std::string& target = record["target"].text();
  Strings words = record["args"].strings();
  if (kind == Kind::command) {
    words.insert(words.begin(), record["tool"].text());
    return policy.judge_launch(words);
  }
  Crossing crossing =
      kind == Kind::tool ? tool_crossing(record["tool"].text(), parse_tool_arguments(words)) : Crossing{kind, target};
  if (kind == Kind::file_write) crossing.target = written_path(target, words);
  const std::size_t colon = target.rfind(':');
  if (kind == Kind::network)
    crossing.endpoint = {target.substr(0, colon),
                         static_cast<std::uint16_t>(parse_integer(target.substr(colon + 1)).value_or(0))};
  return {{crossing, policy.judge(crossing)}};
}

}  // namespace

std::vector<Replayed> replay_run(Database& database, const std::string& run, const Configuration& config,
                                 const Policy& policy) {
  std::vector<Replayed> replayed;
  std::set<std::string> seen;
  const auto add = [&](const Crossing& crossing, Decision decision) {
    if (decision == Decision::ask && !config.profile.approval.asks(crossing.kind)) decision = Decision::deny;
    if (seen.insert(crossing.id()).second) replayed.push_back({crossing, decision});
  };
  // The widenings that count are the other profile's, not those that the run had.
  for (const std::string& target : config.escalations) {
    const Judgement judgement = policy.judge(escalation_crossing(target));
    const bool asks =
        target == "sandbox:full-access" && judgement.rule == nullptr && config.profile.approval.asks(Kind::escalation);
    add(escalation_crossing(target), asks ? Decision::ask : judgement.decision);
  }
  read_records(database, {.run = run, .only_decisions = true}, [&](const Json& record) {
    if (record["kind"].text() == name_of(Kind::escalation)) return;
    for (const auto& [crossing, judgement] : judge_record(record, policy))
      add(crossing, fence_decision(crossing, config).value_or(judgement.decision));
  });
  return replayed;
}

}  // namespace keepup
