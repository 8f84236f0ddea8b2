#include "daemon/missing_command.h"

#include "base/path.h"
#include "host/program_file.h"

namespace keepup {
namespace {

// The first step on the way to a program that the sandbox lacks: a symlink, or the file itself. Else empty.
std::string first_missing(const std::string& path, const SandboxPlan& plan) {
  Strings steps;
  steps.push_back(follow_links(path, &steps));
  const auto missing = std::ranges::find_if(steps, [&](const std::string& step) {
    const Mount* mount = plan.fence.mount_of(step);
    return mount == nullptr ? !plan.host.toolchain.links.contains(step) : mount->role == MountRole::mask;
  });
  return missing == steps.end() ? "" : *missing;
}

Strings explain_gap(const std::string& subject, const std::string& path, const std::string& missing,
                    const SandboxPlan& plan) {
  if (plan.fence.mount_of(missing) != nullptr) return {cat("  ", subject, " is hidden by the profile")};
  Strings links;
  follow_links(path, &links);
  const bool from_workspace =
      std::ranges::any_of(links, [&](const auto& link) { return is_within(link, plan.workspace); });
  const std::string folder = parent_of(missing);
  std::string wanted = base_name(folder) == "bin" ? parent_of(folder) : folder;
  if (is_within(plan.home.str(), wanted) || wanted == "/tmp") wanted = missing;
  return {cat("  ", subject, missing == path ? " is not mounted" : cat(" leads to ", missing, ", which is not mounted"),
              from_workspace ? ": a link in the workspace is followed only to an installed toolchain"
                             : ": only the packages of the programs on PATH are"),
          cat("  to mount it: --readable ", shell_quote(wanted))};
}

}  // namespace

Strings explain_missing(const std::string& command, const std::string& folder, const Environment& caller,
                        const SandboxPlan& plan) {
  const std::string program = contains(command, '/') ? absolute_path(command, folder) : find_program(command, caller);
  if (program.empty() || !best_effort::exists(program)) return {};
  if (!plan.uses_host_image()) {
    if (is_within(program, plan.workspace)) return {};
    return {cat("  this machine has it, as ", program, "; to use your own tools: --image host")};
  }
  try {
    if (const std::string missing = first_missing(program, plan); !missing.empty())
      return explain_gap(program, program, missing, plan);
    const std::string interpreter = needs_of(program, plan.home.str()).interpreter;
    if (!interpreter.starts_with('/') || !best_effort::exists(interpreter)) return {};
    if (const std::string missing = first_missing(interpreter, plan); !missing.empty())
      return explain_gap(cat("its interpreter ", interpreter), interpreter, missing, plan);
  } catch (const Error&) {
    return {};  // The user has already been told that the command was not found.
  }
  return {};
}

}  // namespace keepup
