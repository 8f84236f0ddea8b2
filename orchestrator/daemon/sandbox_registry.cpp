#include "daemon/sandbox_registry.h"

#include "daemon/report_changes.h"
#include "gate/advice.h"

namespace keepup {

constexpr const char* agent_has_ended = "its agent has ended";

void SandboxRegistry::reserve_name(const std::string& workspace, const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (!names_.emplace(workspace, name).second) {
    throw Error(cat("a sandbox named '", name, "' is already up"),
                cat("use it with 'keepup exec ", name, "', or end it with 'keepup down ", name, "'"));
  }
}

void SandboxRegistry::release_unused_name(const std::string& workspace, const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto has_it = [&](const auto& entry) {
    return entry.second->spec().name == name && entry.second->spec().plan.workspace.str() == workspace;
  };
  if (std::ranges::none_of(sandboxes_, has_it)) names_.erase({workspace, name});
}

void SandboxRegistry::add(const std::shared_ptr<SandboxSession>& sandbox, const LiveSandbox& shown) {
  const std::lock_guard lock(mutex_);
  if (stopping_) throw Error("the daemon was stopped", "run the command again");
  state_.own_folder().announce(shown);
  sandboxes_[sandbox->spec().id] = sandbox;
}

std::vector<std::shared_ptr<SandboxSession>> SandboxRegistry::all() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<SandboxSession>> all;
  all.reserve(sandboxes_.size());
  for (const auto& entry : sandboxes_) all.push_back(entry.second);
  return all;
}

SandboxRegistry::Found SandboxRegistry::find(const std::string& name, const std::string& folder, bool only_own) const {
  std::vector<std::shared_ptr<SandboxSession>> named;
  Strings workspaces;
  Strings other_names;
  for (std::shared_ptr<SandboxSession>& sandbox : all()) {
    const SandboxSpec& spec = sandbox->spec();
    if (spec.name.empty()) continue;
    add_unique(other_names, spec.name);
    if (spec.name != name) continue;
    workspaces.push_back(spec.plan.workspace);
    named.push_back(std::move(sandbox));
  }
  if (const auto own = own_project(workspaces, folder)) return {named[*own]};
  const std::string start = cat("start it with 'keepup up ", name, "'");
  if (named.empty())
    throw Error(cat("no sandbox named '", name, "' is up"), other_names.empty() ? start : suggest(name, other_names));
  if (only_own || named.size() > 1) {
    throw Error(
        cat("no sandbox named '", name, "' is up in the project of ", folder, ", only in ", join(workspaces, ", ")),
        cat(start, ", or change to the project that you mean"));
  }
  return {named.front(), cat("using the sandbox '", name, "' of another project: ", workspaces.front())};
}

SandboxRegistry::Found SandboxRegistry::find(const wire::Launch& launch) const {
  const wire::Invocation& invocation = launch.invocation;
  return find(launch.name, launch.project.empty() ? invocation.folder : launch.project, !launch.project.empty());
}

std::unique_lock<std::mutex> SandboxRegistry::turn_to_open(const std::string& name) {
  return std::unique_lock(opening_.at(std::hash<std::string>()(name) % opening_.size()));
}

bool SandboxRegistry::has_live(const std::string& name, bool has_lost_a_guard) {
  return std::ranges::any_of(of_conversation(name), [&](const std::shared_ptr<SandboxSession>& sandbox) {
    // A conversation that is resumed at once may find the sandbox of the agent that was killed.
    std::string why = sandbox->spec().conversation->has_ended() ? agent_has_ended : sandbox->why_lost();
    if (why.empty() && has_lost_a_guard) why = "the folder of its agent's settings was removed";
    if (!why.empty()) retire(sandbox, why);
    return why.empty();
  });
}

std::vector<std::shared_ptr<SandboxSession>> SandboxRegistry::of_conversation(const std::string& prefix) const {
  std::vector<std::shared_ptr<SandboxSession>> found = all();
  std::erase_if(found, [&](const auto& sandbox) {
    return !sandbox->spec().conversation || !sandbox->spec().name.starts_with(prefix);
  });
  return found;
}

Strings SandboxRegistry::retire(const std::shared_ptr<SandboxSession>& sandbox, const std::string& why) {
  const SandboxSpec& spec = sandbox->spec();
  {
    const std::lock_guard lock(mutex_);
    if (sandboxes_.erase(spec.id) == 0) return {};
    names_.erase({spec.plan.workspace.str(), spec.name});
    state_.own_folder().withdraw(spec.id);
  }
  sandbox->edits().end_all();
  if (!spec.name.empty()) sandbox->take_down(why);
  Strings notes = sandbox->close();
  if (spec.name.empty()) return notes;
  Gate& gate = sandbox->own_gate();
  append_all(notes, sandbox->network().report(gate.log()));
  append_all(notes, report_changes(sandbox->workspace().changes_since_last_command(), spec.plan.workspace, gate.log()));
  sandbox->workspace().close();
  append_all(notes, explain_denials(gate.denials(), setting_of(spec.plan)));
  gate.finish(true, true);
  gate.log().note(DownEvent{spec.name, why});
  return notes;
}

void SandboxRegistry::check_named() {
  for (std::shared_ptr<SandboxSession>& sandbox : all()) {
    if (sandbox->spec().name.empty()) continue;
    const Profile& profile = sandbox->spec().plan.profile;
    const std::optional<AgentProcess>& agent = sandbox->spec().conversation;
    const bool ends_with_agent = agent && agent->is_known() && profile.setting("limits.idle").layer == Layer::built_in;
    const Duration limit = ends_with_agent ? Duration(0) : profile.limits.idle;
    // A sandbox that was lost keeps its name until it is asked for, so that the next `exec` can say why.
    if (sandbox->why_lost().empty()) sandbox->check_masks();
    if (agent && agent->has_ended()) {
      retiring_.start([this, orphan = std::move(sandbox)] { retire(orphan, agent_has_ended); });
    } else if (limit.count() > 0 && sandbox->idle_for() > limit) {
      retiring_.start(
          [this, idle = std::move(sandbox), limit] { retire(idle, cat("it was idle for ", format_duration(limit))); });
    }
  }
}

void SandboxRegistry::shut_down() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  for (const std::shared_ptr<SandboxSession>& sandbox : all()) {
    sandbox->take_down("the daemon was stopped");
    if (!sandbox->spec().name.empty()) retire(sandbox, "the daemon was stopped");
  }
}

}  // namespace keepup
