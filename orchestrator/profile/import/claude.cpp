#include "base/error.h"
#include "base/path.h"
#include "profile/import/import.h"
#include "rules/tool_effects.h"

namespace keepup {
namespace {

bool has_wildcard(const std::string& text) { return text.find_first_of("*?[{") != std::string::npos; }

std::string without_tail(const std::string& path) {
  return path.ends_with("/**") ? path.substr(0, path.size() - 3) : path;
}

// Claude Code's settings and sandbox-runtime's share their `network` and `filesystem` blocks.
class ClaudeImporter {
 public:
  explicit ClaudeImporter(ForeignSettings& settings) : settings_(settings) {}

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
      for (const std::string& folder : settings_.list(path)) result_.append("", "additional_directories", folder);
    }
    result_.add_variables("env", settings_.members("env"));
    for (const char* key : {"cwd", "model"}) {
      if (settings_.has(key)) result_.profile.set(key, settings_.text(key));
    }
    if (!settings_.text("maxBudgetUsd").empty()) {
      result_.put("budget", "max_budget_usd", settings_.text("maxBudgetUsd"));
      result_.notes.emplace_back("max_budget_usd (maxBudgetUsd) takes effect once the profile has a route with prices");
    }
    for (const auto& [path, decision] : {std::pair{"disallowedTools", Decision::deny},
                                         {"permissions.deny", Decision::deny},
                                         {"permissions.ask", Decision::ask},
                                         {"allowedTools", Decision::allow},
                                         {"permissions.allow", Decision::allow}}) {
      for (const std::string& entry : settings_.list(path)) read_permission(path, entry, decision);
    }
    return finish();
  }

 private:
  Imported finish() {
    if (read_only_) result_.profile.set("sandbox", "read-only");
    const Strings writable = result_.profile["additional_directories"].strings();
    if (read_only_ && !writable.empty())
      result_.profile.set("readable_directories", writable).set("additional_directories", Strings{});
    return result_;
  }

  // Skipping prompts moves only the approval dial; the fence stays.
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
    for (const auto& [key, decision] :
         {std::pair{"network.allowedDomains", Decision::allow}, {"network.deniedDomains", Decision::deny}}) {
      for (const std::string& host : settings_.list(prefix + key)) add_host(prefix + key, host, decision);
    }
    for (const std::string& written : settings_.list(cat(prefix, "filesystem.allowWrite"))) {
      const std::string path = without_tail(written);
      if (absolute_path(path, "/w") == "/w") {
        result_.profile.set("sandbox", "workspace-write");
      } else if (has_wildcard(path) || contains(std::array{"/", "/tmp", "~"}, path)) {
        result_.leave_out(cat("filesystem.allowWrite ", written),
                          "name a narrower folder; /tmp and the home folder are private");
      } else {
        result_.append("", "additional_directories", path);
      }
    }
    for (const std::string& path : settings_.list(cat(prefix, "filesystem.denyWrite")))
      restrict_writes("filesystem.denyWrite", path, Decision::deny);
    for (const std::string& path : settings_.list(cat(prefix, "filesystem.denyRead")))
      hide("filesystem.denyRead", path);
  }

  void add_host(const std::string& setting, const std::string& host, Decision decision) {
    try {
      const std::string pattern =
          HostPattern(decision == Decision::allow || contains(host, ':') ? host : cat(host, ":*")).text();
      if (decision == Decision::ask)
        return result_.rules.push_back(Json::object({{"host", pattern}, {"decision", "ask"}}));
      result_.append("network", decision == Decision::allow ? "allowed_domains" : "denied_domains", pattern);
    } catch (const Error& error) {
      if (decision != Decision::allow) throw error.at(setting);
      result_.leave_out(cat(setting, ' ', host), error.what());
    }
  }

  void hide(const std::string& setting, const std::string& written) {
    const std::string path = without_tail(written);
    if (has_text(path, "**") || path.find_first_of("[{") != std::string::npos) {
      throw Error(cat(setting, " '", written, "' cannot be carried over, and without it the profile would be wider"),
                  "in a copy, name the files or use one * for each level");
    }
    result_.append("", "hide", path);
  }

  // A mount can guard a named path, but not a pattern.
  void restrict_writes(const std::string& setting, const std::string& written, Decision decision) {
    const std::string path = without_tail(written);
    if (path.find_first_of("[{") != std::string::npos)
      throw Error(cat(setting, " '", written, "' cannot be carried over"), "in a copy, write it with * and ? only");
    result_.rules.push_back(Json::object({{"path", path}, {"decision", name_of(decision)}}));
    if (!has_wildcard(path) && absolute_path(path, "/w") != "/w") return;
    read_only_ = true;
    result_.notes.push_back(
        cat("made narrower: ", setting, " '", written, "' can be kept only with every folder read-only"));
  }

  // An entry is `Tool` or `Tool(what)`.
  void read_permission(const std::string& setting, const std::string& entry, Decision decision) {
    const std::size_t open = entry.find('(');
    const std::string tool = entry.substr(0, open);
    const std::string what =
        open == std::string::npos || !entry.ends_with(')') ? "" : entry.substr(open + 1, entry.size() - open - 2);
    // In these entries one slash means the project, and two the root.
    const std::string path = what.starts_with("//") ? what.substr(1) : what.starts_with('/') ? cat('.', what) : what;
    if (tool == "Bash" && what.ends_with(":*")) return add_prefix(setting, what.substr(0, what.size() - 2), decision);
    if (tool == "Bash" && !what.empty()) return result_.add_command_rule(setting, what, decision);
    if (tool == "WebFetch" && what.starts_with("domain:")) return add_host(setting, what.substr(7), decision);
    if (open != std::string::npos && decision == Decision::allow)
      return result_.leave_out(cat(setting, ' ', entry), "it would allow more than that tool");
    if (tool == "Read" && !what.empty()) return hide(setting, path);
    if (contains(writing_tools(), tool) && !what.empty()) return restrict_writes(setting, path, decision);
    if (open != std::string::npos)
      result_.notes.push_back(cat("made broader: ", setting, ' ', entry, " now covers every use of ", tool));
    result_.append("tools", name_of(decision), tool);
    const bool names_server =
        tool.starts_with("mcp__") && tool.find("__", 5) == std::string::npos && !has_wildcard(tool);
    if (names_server) result_.append("tools", name_of(decision), cat(tool, "__*"));
    if (entry == "Bash" && decision == Decision::allow) result_.defaults.set("command", "allow");
  }

  void add_prefix(const std::string& setting, const std::string& prefix, Decision decision) {
    if (decision == Decision::allow) result_.add_command_rule(setting, prefix, decision);
    result_.add_command_rule(setting, cat(prefix, " *"), decision);
  }

  ForeignSettings& settings_;
  Imported result_;
  bool read_only_ = false;
};

}  // namespace

Imported import_claude(ForeignSettings& settings) { return ClaudeImporter(settings).import_agent(); }
Imported import_sandbox_runtime(ForeignSettings& settings) { return ClaudeImporter(settings).import_runtime(); }

}  // namespace keepup
