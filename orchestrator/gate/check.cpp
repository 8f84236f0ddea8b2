#include "gate/check.h"

#include "base/path.h"
#include "rules/tool_effects.h"

namespace keepup {
namespace {

class Checker {
 public:
  Checker(Gate& gate, const SandboxPlan& plan, const Site& site) : gate_(gate), plan_(plan), site_(site) {}

  void check_tool(const Crossing& crossing) {
    Judgement judgement = policy().judge(crossing);
    const auto effects = effects_of(crossing.tool, crossing.tool_arguments);
    const Strings reads = meanings(effects ? effects->reads : Strings{});
    if (std::ranges::any_of(reads, [&](const std::string& path) { return is_off_limits(path); })) {
      return note(crossing, gate_.impose(crossing, {false, "fence", "that path is hidden from the sandbox"}));
    }
    // A known tool is judged by what it does, and by its name only where policy says more than the default `ask`.
    const bool inside = effects && std::ranges::all_of(reads, [&](const std::string& path) {
                          return is_readable(path, effects->reads_beneath);
                        });
    if (effects && !inside && judgement.rule == nullptr)
      judgement.reason = "it reads outside the sandbox's mounts, or could read a hidden file";
    if (!inside || judgement.rule != nullptr || judgement.decision == Decision::deny)
      note(crossing, gate_.decide(crossing, judgement));
    if (!effects || !gate_.denials().empty()) return;
    if (effects->script) check_command({"sh", "-c", *effects->script});
    for (const std::string& path : effects->writes) check_write(path);
    if (effects->endpoint) check_host(*effects->endpoint);
    if (last.crossing.target.empty())
      note(crossing, gate_.impose(crossing, {true, "fence", "it stays inside the fence"}));
  }

  void check_command(const Strings& argv) {
    for (const auto& [crossing, judgement] : policy().judge_launch(argv)) {
      note(crossing, gate_.decide(crossing, judgement));
      if (judgement.decision == Decision::deny) break;
    }
  }

  void check_write(const std::string& written) {
    for (const std::string& path : meanings({written})) {
      const Mount* mount = mount_holding(plan_.mounts, path);
      const auto guards = [&](const std::string& guarded) { return is_within(path, guarded); };
      const bool open = mount != nullptr && mount->access == Access::read_write &&
                        std::ranges::none_of(plan_.host.guarded_paths, guards);
      cross(write_crossing(path), open, is_off_limits(path) ? "that path is hidden from the sandbox" : "");
    }
  }

  void check_host(const Endpoint& endpoint) {
    const NetworkMode mode = plan_.profile.network;
    cross(network_crossing(endpoint), mode == NetworkMode::open,
          mode == NetworkMode::none ? "the network mode is none" : "");
  }

  Denial last;

 private:
  const Policy& policy() const { return gate_.policy(); }
  void note(const Crossing& crossing, Ruling ruling) { last = {crossing, std::move(ruling)}; }

  void cross(const Crossing& crossing, bool open, const std::string& closed_because) {
    const Judgement judgement = policy().judge(crossing);
    if (!closed_because.empty()) return note(crossing, gate_.impose(crossing, {false, "fence", closed_because}));
    note(crossing, open && judgement.rule == nullptr
                       ? gate_.impose(crossing, {true, "fence", "it stays inside the fence"})
                       : gate_.decide(crossing, judgement));
  }

  // A harness may drop `..` before or after it follows symlinks, so both readings are judged.
  Strings meanings(const Strings& paths) const {
    Strings found;
    for (const std::string& path : paths) {
      const std::string cleaned = expand_path(path, site_.folder, site_.folders.home);
      const std::string as_written = path.starts_with('/')   ? path
                                     : path.starts_with('~') ? cleaned
                                                             : child_of(site_.folder, path);
      for (const std::string& reading : {cleaned, as_written}) add_unique(found, follow_links(reading));
    }
    return found;
  }

  bool is_off_limits(const std::string& path) const {
    const auto holds = [&](const std::string& folder) {
      return is_within(path, best_effort::real_path_so_far(folder));
    };
    const auto hides = [&](const std::string& pattern) { return path_match(pattern, path); };
    return std::ranges::any_of(plan_.host.hidden_paths, holds) || std::ranges::any_of(plan_.profile.hidden, hides) ||
           std::ranges::any_of(plan_.host.toolchain.masked, holds) ||
           (plan_.fenced() &&
            (holds(site_.folders.state) || holds(site_.folders.config) || holds(site_.folders.system)));
  }

  bool is_readable(const std::string& path, bool beneath) const {
    const Mount* mount = mount_holding(plan_.mounts, path);
    const auto lies_beneath = [&](const Mount& other) {
      return other.role == MountRole::mask && is_within(other.host_path, path);
    };
    return mount != nullptr && mount->role != MountRole::cache &&
           !(beneath && std::ranges::any_of(plan_.mounts, lies_beneath));
  }

  Gate& gate_;
  const SandboxPlan& plan_;
  const Site& site_;
};

}  // namespace

Denial decide_check(Gate& gate, const wire::Check& check, const Strings& command, const SandboxPlan& plan,
                    const Site& site) {
  Checker checker(gate, plan, site);
  ToolArguments arguments;
  for (const wire::ToolArgument& argument : check.arguments) arguments[argument.name] = argument.value;
  if (!check.tool.empty()) checker.check_tool(tool_crossing(check.tool, std::move(arguments)));
  if (!command.empty()) checker.check_command(command);
  if (!check.write.empty()) checker.check_write(check.write);
  if (!check.host.empty()) checker.check_host(parse_endpoint(check.host));
  if (checker.last.crossing.target.empty())
    throw Error("there is nothing to check", "give a tool, a command, a path or a host");
  return checker.last;
}

}  // namespace keepup
