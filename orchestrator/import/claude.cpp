#include "base/files.h"
#include "base/path.h"
#include "import/imported_fence.h"
#include "rules/tool_effects.h"

namespace keepup {
namespace {

// Claude Code's settings and sandbox-runtime's share their `network` and `filesystem` blocks.
class ClaudeImporter {
 public:
  ClaudeImporter(SettingsReader& settings, const ImportTarget& target)
      : settings_(settings), caller_(target.caller), fence_(result_, target) {}

  Imported import_runtime() {
    result_ = {.origin = "sandbox-runtime's settings",
               .profile = Json::object({{"sandbox", "read-only"}, {"approval", "never"}})};
    read_blocks("");
    result_.put("network", "mode", result_.profile["network"]["allowed_domains"].is_null() ? "none" : "gated");
    return finish();
  }

  Imported import_agent() {
    result_ = {.origin = "Claude Code or Agent SDK settings",
               .profile = Json::object({{"sandbox", "workspace-write"}})};
    read_mode();
    result_.put("network", "mode", "gated");
    read_blocks("sandbox.");
    for (const char* path : {"additionalDirectories", "addDirs", "permissions.additionalDirectories"}) {
      for (const std::string& folder : settings_.list(path)) fence_.allow_writes(path, folder);
    }
    result_.add_variables("env", settings_.members("env"));
    if (settings_.has("model")) result_.profile.set("model", settings_.text("model"));
    if (const std::string cwd = settings_.text("cwd"); !cwd.empty()) {
      const std::string folder = expand_path(cwd, caller_.workspace, caller_.folders.home);
      best_effort::is_folder(folder) ? result_.put("", "cwd", cwd)
                                     : result_.leave_out(cat("cwd ", cwd), "it does not exist");
    }
    if (!settings_.text("maxBudgetUsd").empty()) {
      result_.put("budget", "max_budget_usd", settings_.text("maxBudgetUsd"));
      result_.notes.emplace_back("max_budget_usd (maxBudgetUsd) takes effect once the profile has a route with prices");
    }
    for (const auto& [path, effect] : {std::pair{"disallowedTools", Effect::deny},
                                       {"permissions.deny", Effect::deny},
                                       {"permissions.ask", Effect::ask},
                                       {"allowedTools", Effect::allow},
                                       {"permissions.allow", Effect::allow}}) {
      for (const std::string& entry : settings_.list(path)) read_permission(path, entry, effect);
    }
    if (result_.defaults["command"].text() == "ask") {
      result_.notes.emplace_back(
          "a command that no rule allows is asked about, as it is there; remove policy.defaults.command to run it");
    }
    return finish();
  }

 private:
  Imported finish() {
    if (fence_.opens_workspace()) result_.profile.set("sandbox", "workspace-write");
    fence_.finish(read_only_);
    return result_;
  }

  // A mode that skips prompts only sets `approval` to never; the sandbox is as tight as before.
  void read_mode() {
    std::string mode = cat(settings_.text("permissionMode"), ' ', settings_.text("permissions.defaultMode"));
    mode = replace_all(lower(mode), "_", "");
    const bool bypass = settings_.flag("permission_bypass").value_or(false) ||
                        settings_.flag("sandbox.permission_bypass").value_or(false) || has_text(mode, "bypass");
    read_only_ = has_text(mode, "plan");
    result_.profile.set("approval", bypass || has_text(mode, "dontask") ? "never" : "on-request");
    const bool sandboxed = settings_.flag("sandbox.enabled").value_or(settings_.has("sandbox"));
    if (!sandboxed && settings_.has("sandbox.enabled")) result_.leave_out("sandbox.enabled", "the sandbox stays on");
    if (!(settings_.flag("sandbox.autoAllowBashIfSandboxed").value_or(true) && sandboxed) && !bypass)
      result_.defaults.set("command", "ask");
  }

  void read_blocks(const std::string& prefix) {
    for (const auto& [key, effect] :
         {std::pair{"network.allowedDomains", Effect::allow}, {"network.deniedDomains", Effect::deny}}) {
      for (const std::string& host : settings_.list(prefix + key)) fence_.add_host(prefix + key, host, effect);
    }
    const auto paths = [&](const char* key) { return settings_.list(cat(prefix, key)); };
    for (const std::string& path : paths("filesystem.allowWrite")) fence_.allow_writes("filesystem.allowWrite", path);
    for (const std::string& path : paths("filesystem.denyWrite"))
      fence_.restrict_writes("filesystem.denyWrite", path, Effect::deny);
    for (const std::string& path : paths("filesystem.denyRead")) fence_.hide("filesystem.denyRead", path);
    for (const std::string& path : paths("filesystem.allowRead")) {
      fence_.allow_reads(path);
      if (path != "." && path != "./")
        result_.leave_out(cat("filesystem.allowRead ", path), "nothing shows through 'hide'");
    }
  }

  // Permissions write paths as .gitignore does: a bare name is found at any depth. Two slashes start at the root.
  Strings meanings(const std::string& written) const {
    if (written.starts_with("//")) return {written.substr(1)};
    if (written.starts_with('~') || written == "." || written == "**") return {written};
    if (!written.starts_with('/')) {
      const std::size_t slash = std::min(written.find('/'), written.size());
      const bool is_bare = contains(std::array{"", "/", "/**"}, written.substr(slash)) && !written.starts_with("./");
      return {is_bare ? cat("**/", written) : written};
    }
    // One slash starts at the settings' own folder, which for a project's settings can mean the project.
    Strings folders{settings_.folder()};
    if (base_name(folders[0]) == ".claude" && parent_of(folders[0]) != caller_.folders.home)
      folders.push_back(parent_of(folders[0]));
    for (std::string& folder : folders) folder = cat(relative_to(folder, caller_.workspace), written);
    return folders;
  }

  // An entry is `Tool` or `Tool(what)`.
  void read_permission(const std::string& setting, const std::string& entry, Effect effect) {
    const std::size_t open = entry.find('(');
    const std::string tool = entry.substr(0, open);
    const std::string what =
        open == std::string::npos || !entry.ends_with(')') ? "" : entry.substr(open + 1, entry.size() - open - 2);
    if (tool == "Bash" && what.ends_with(":*")) return add_prefix(setting, what.substr(0, what.size() - 2), effect);
    if (tool == "Bash" && !what.empty()) return result_.add_command_rule(setting, what, effect);
    if (tool == "WebFetch" && what.starts_with("domain:")) return fence_.add_host(setting, what.substr(7), effect);
    if (open != std::string::npos && effect == Effect::allow)
      return result_.leave_out(cat(setting, ' ', entry), "it would allow more than that tool");
    if (!what.empty() && (tool == "Read" || contains(writing_tools(), tool))) {
      if (what.starts_with('!')) return result_.leave_out(cat(setting, ' ', entry), "a restriction has no exceptions");
      for (const std::string& path : meanings(what))
        tool == "Read" ? fence_.hide(setting, path) : fence_.restrict_writes(setting, path, effect);
      return;
    }
    if (open != std::string::npos)
      result_.notes.push_back(cat("made broader: ", setting, ' ', entry, " now covers every use of ", tool));
    result_.append("tools", name_of(effect), tool);
    const bool names_server =
        tool.starts_with("mcp__") && tool.find("__", 5) == std::string::npos && !contains(tool, '*');
    if (names_server) result_.append("tools", name_of(effect), cat(tool, "__*"));
    if (entry == "Bash" && effect == Effect::allow) result_.defaults.set("command", "allow");
  }

  void add_prefix(const std::string& setting, const std::string& prefix, Effect effect) {
    if (effect == Effect::allow) result_.add_command_rule(setting, prefix, effect);
    result_.add_command_rule(setting, cat(prefix, " *"), effect);
  }

  SettingsReader& settings_;
  const Caller& caller_;
  Imported result_;
  ImportedFence fence_;
  bool read_only_ = false;
};

}  // namespace

Imported import_claude(SettingsReader& settings, const ImportTarget& target) {
  return ClaudeImporter(settings, target).import_agent();
}
Imported import_sandbox_runtime(SettingsReader& settings, const ImportTarget& target) {
  return ClaudeImporter(settings, target).import_runtime();
}

}  // namespace keepup
