#include "gate/check.h"

#include "base/path.h"
#include "rules/tool_effects.h"

namespace keepup {
namespace {

class Checker {
 public:
  Checker(Gate& gate, const SandboxPlan& plan, const Caller& caller, const wire::HookedCall& hooked)
      : gate_(gate), plan_(plan), caller_(caller), hooked_(hooked) {}

  void check_tool(const Crossing& crossing) {
    PolicyMatch match = policy().evaluate(crossing);
    const auto effects = effects_of(hooked_.is_wrapped ? "Bash" : crossing.tool, crossing.tool_arguments);
    const Strings reads = meanings(effects ? effects->reads : Strings{});
    if (std::ranges::any_of(reads, [&](const std::string& path) { return plan_.fence.is_hidden(path); })) {
      return note(crossing,
                  gate_.record_decision(crossing, {false, DecidedBy::fence, "that path is hidden from the sandbox"}));
    }
    // A known tool is decided by what it does, and by its name only where policy says more than the default `ask`.
    const bool inside =
        effects && std::ranges::all_of(reads, [&](const std::string& path) {
          if (path_matches_any(hooked_.own_reads, path)) return true;
          return effects->reads_beneath ? plan_.fence.may_read_beneath(path) : plan_.fence.may_read(path);
        });
    if (effects && !inside && match.rule == nullptr)
      match.reason = "it reads outside the sandbox's mounts, or could read a hidden file";
    const bool is_left_to_agent =
        hooked_.is_one && !effects && match.rule == nullptr && !may_run_commands(crossing.tool_arguments);
    if (!inside || match.rule != nullptr || match.effect == Effect::deny)
      note(crossing, gate_.decide(crossing, match, {.is_left_to_agent = is_left_to_agent}));
    if (!effects || !gate_.denials().empty()) return;
    if (effects->script) check_command({"sh", "-c", *effects->script});
    for (const std::string& path : effects->writes) check_write(path);
    if (effects->endpoint) check_host(*effects->endpoint);
    if (last.crossing.target.empty())
      note(crossing, gate_.record_decision(crossing, {true, DecidedBy::fence, "it stays inside the fence"}));
  }

  void check_command(const Strings& argv) {
    for (const auto& [crossing, match] : policy().evaluate_launch(argv)) {
      note(crossing, gate_.decide(crossing, match));
      if (match.effect == Effect::deny) break;
    }
  }

  void check_write(const std::string& written) {
    for (const std::string& path : meanings({written})) {
      const char* closed_because = "";
      if (plan_.profile.stage && is_within(path, plan_.workspace))
        closed_because = "the workspace is staged, and only a command can write in the stage";
      if (plan_.fence.is_hidden(path)) closed_because = "that path is hidden from the sandbox";
      cross(write_crossing(path), plan_.fence.may_write_freely(path) || path_matches_any(hooked_.own_writes, path),
            closed_because);
      add_unique(writes, path);
    }
  }

  void check_host(const Endpoint& endpoint) {
    const NetworkMode mode = plan_.profile.network;
    cross(network_crossing(endpoint), mode == NetworkMode::open,
          mode == NetworkMode::none ? "the network mode is none" : "");
  }

  DecidedCrossing last;
  Strings writes;

 private:
  const Policy& policy() const { return gate_.policy(); }
  void note(const Crossing& crossing, Decision decision) { last = {crossing, std::move(decision)}; }

  void cross(const Crossing& crossing, bool open, const std::string& closed_because) {
    const PolicyMatch match = policy().evaluate(crossing);
    if (!closed_because.empty())
      return note(crossing, gate_.record_decision(crossing, {false, DecidedBy::fence, closed_because}));
    note(crossing, open && match.rule == nullptr
                       ? gate_.record_decision(crossing, {true, DecidedBy::fence, "it stays inside the fence"})
                       : gate_.decide(crossing, match));
  }

  // A harness may drop `..` before or after it follows symlinks, so both readings are checked. With only one, the other
  // could reach a path outside the fence.
  Strings meanings(const Strings& paths) const {
    Strings found;
    for (const std::string& path : paths) {
      const std::string cleaned = expand_path(path, caller_.folder, caller_.folders.home);
      const std::string as_written = path.starts_with('/')   ? path
                                     : path.starts_with('~') ? cleaned
                                                             : child_of(caller_.folder, path);
      for (const std::string& reading : {cleaned, as_written}) add_unique(found, follow_links(reading));
    }
    return found;
  }

  Gate& gate_;
  const SandboxPlan& plan_;
  const Caller& caller_;
  const wire::HookedCall& hooked_;
};

}  // namespace

CheckResult decide_check(Gate& gate, const wire::Check& check, const Strings& command, const SandboxPlan& plan,
                         const Caller& caller) {
  Checker checker(gate, plan, caller, check.hooked);

  if (!check.tool.empty()) checker.check_tool(tool_crossing(check.tool, check.arguments));
  if (!command.empty()) checker.check_command(command);
  if (!check.write.empty()) checker.check_write(check.write);
  if (!check.host.empty()) checker.check_host(parse_endpoint(check.host));
  if (checker.last.crossing.target.empty())
    throw Error("there is nothing to check", "give a tool, a command, a path or a host");
  return {checker.last, checker.writes};
}

}  // namespace keepup
