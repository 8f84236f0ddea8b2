#include "base/environment.h"
#include "profile/import/import.h"
#include "profile/values.h"

namespace keepup {
namespace {

class CodexImporter {
 public:
  explicit CodexImporter(ForeignSettings& settings) : settings_(settings), selected_(settings.text("profile")) {}

  Imported read() {
    read_fence();
    read_approval();
    read_environment();
    if (settings_.has(at("model"))) result_.profile.set("model", settings_.text(at("model")));
    return result_;
  }

 private:
  // A setting of the selected profile comes before the file's own.
  std::string at(const std::string& path) const {
    const std::string own = cat("profiles.", selected_, '.', path);
    return !selected_.empty() && settings_.has(own) ? own : path;
  }

  void read_fence() {
    if (contains(selected_, '.') || (!selected_.empty() && !settings_.has(cat("profiles.", selected_)))) {
      throw Error(cat("it selects the profile '", selected_, "', which keepup cannot find in it"),
                  cat("import ", selected_, ".config.toml"));
    }
    if (settings_.has(at("default_permissions"))) {
      throw Error("default_permissions selects permissions that may forbid reads, and those cannot be carried over",
                  "remove it from a copy, and add 'hide:' by hand");
    }
    const Fence fence =
        settings_.has(at("sandbox_mode")) ? parse_fence(settings_.text(at("sandbox_mode"))) : Fence::read_only;
    const bool writes = fence == Fence::workspace_write;
    const bool online = fence == Fence::full_access ||
                        (writes && settings_.flag(at("sandbox_workspace_write.network_access")).value_or(false));
    result_.profile =
        Json::object({{"sandbox", name_of(fence)}, {"network", Json::object({{"mode", online ? "open" : "none"}})}});
    // Codex keeps .git read-only, which the write gate would open.
    if (writes) result_.profile.set("watch_writes", false);
    for (const std::string& root : settings_.list(at("sandbox_workspace_write.writable_roots"))) {
      writes ? result_.append("", "additional_directories", root)
             : result_.leave_out(cat("writable_roots ", root), "it applies under workspace-write only");
    }
  }

  void read_approval() {
    const std::string path = at("approval_policy");
    if (settings_.has(cat(path, ".granular"))) {
      const bool crossings = settings_.flag(cat(path, ".granular.sandbox_approval")).value_or(false);
      result_.profile.set("approval",
                          Json::object({{"network", crossings},
                                        {"file_write", crossings},
                                        {"escalation", crossings},
                                        {"command", settings_.flag(cat(path, ".granular.rules")).value_or(false)}}));
      return;
    }
    const std::string value = settings_.has(path) ? settings_.text(path) : "on-request";
    const bool retired = value == "untrusted" || value == "on-failure";
    result_.profile.set("approval", retired ? "on-request" : ApprovalDial::parse(value).text());
    if (value == "untrusted") result_.defaults.set("command", "ask");
    if (retired)
      result_.notes.push_back(cat("approval_policy ", value, " became on-request",
                                  value == "untrusted" ? ", with every command asked about" : ""));
  }

  void read_environment() {
    const auto path = [&](const char* key) { return at(cat("shell_environment_policy.", key)); };
    const Strings only = settings_.list(path("include_only"));
    Strings excluded = settings_.list(path("exclude"));
    if (!settings_.flag(path("ignore_default_excludes")).value_or(false))
      excluded.insert(excluded.end(), {"*KEY*", "*SECRET*", "*TOKEN*"});
    const auto listed = [](const Strings& patterns, const std::string& name) {
      return std::ranges::any_of(patterns,
                                 [&](const std::string& pattern) { return glob_match(lower(pattern), lower(name)); });
    };
    const std::string inherit = settings_.text(path("inherit"));
    const bool inherits_all = inherit.empty() || inherit == "all";
    if (inherit == "all" && only.empty()) result_.leave_out(path("inherit"), "name each variable under env.inherit");
    for (const std::string& name : inherits_all ? only : Strings{}) {
      if (name == "PATH" || name == "HOME") continue;
      is_variable_name(name) && !listed(excluded, name)
          ? result_.append("env", "inherit", name)
          : result_.leave_out(cat(path("include_only"), ' ', name), "it could pass an excluded variable");
    }
    Json::Members set = settings_.members(path("set"));
    std::erase_if(set, [&](const auto& entry) { return !only.empty() && !listed(only, entry.first); });
    result_.add_variables(path("set"), set);
  }

  ForeignSettings& settings_;
  std::string selected_;
  Imported result_{.origin = "Codex's settings"};
};

}  // namespace

Imported import_codex(ForeignSettings& settings) { return CodexImporter(settings).read(); }

}  // namespace keepup
