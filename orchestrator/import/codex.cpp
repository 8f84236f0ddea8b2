#include "base/environment.h"
#include "import/imported_fence.h"
#include "profile/values.h"

namespace keepup {
namespace {

class CodexImporter {
 public:
  CodexImporter(SettingsReader& settings, const ImportTarget& target)
      : settings_(settings), selected_(settings.text("profile")), fence_(result_, target) {}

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
    settings_.has(at("default_permissions")) ? read_permissions(settings_.text(at("default_permissions")), 0)
                                             : read_sandbox_mode();
    if (!reads_workspace_ && !fence_.opens_workspace())
      throw Error("its permissions do not let the workspace be read, and every sandbox shows it",
                  "in a copy, add 'extends = \":read-only\"' to them");
    if (fence_.opens_workspace() && mode_ == SandboxMode::read_only && !reads_only_)
      mode_ = SandboxMode::workspace_write;
    result_.profile.set("sandbox", name_of(mode_));
    read_network();
    // Codex keeps .git read-only. With watch_writes on, keepup would let git's ordinary writes through.
    if (mode_ == SandboxMode::workspace_write) result_.profile.set("watch_writes", false);
    fence_.finish(false);
    if (result_.profile["watch_writes"].plain() == "true")
      result_.rules.push_back(Json::object({{"path", ".git"}, {"decision", "deny"}}));
  }

  void read_sandbox_mode() {
    reads_workspace_ = true;
    if (settings_.has(at("sandbox_mode"))) mode_ = parse_sandbox_mode(settings_.text(at("sandbox_mode")));
    const bool writes = mode_ == SandboxMode::workspace_write;
    online_ = mode_ == SandboxMode::full_access ||
              (writes && settings_.flag(at("sandbox_workspace_write.network_access")).value_or(false));
    for (const std::string& root : settings_.list(at("sandbox_workspace_write.writable_roots"))) {
      writes ? fence_.allow_writes("writable_roots", root)
             : result_.leave_out(cat("writable_roots ", root), "it applies under workspace-write only");
    }
  }

  // A named set of permissions, after the one that it extends.
  void read_permissions(const std::string& name, int depth) {
    constexpr int deepest = 16;
    if (name == ":read-only" || name == ":workspace" || name == ":danger-full-access") {
      mode_ = name == ":workspace" ? SandboxMode::workspace_write : parse_sandbox_mode(name.substr(1));
      online_ = mode_ == SandboxMode::full_access;
      fence_.allow_reads(".");
      reads_workspace_ = true;
      return;
    }
    const std::string table = cat("permissions.", name);
    if (contains(name, '.') || !settings_.has(table) || depth > deepest)
      throw Error(cat("keepup cannot find the permissions '", name, "' in it, or they extend themselves"),
                  "copy their table into the file, under a name with no dot");
    if (settings_.has(cat(table, ".extends"))) read_permissions(settings_.text(cat(table, ".extends")), depth + 1);
    const std::string setting = cat(table, ".filesystem");
    for (const auto& [path, access] : settings_.members(setting)) {
      if (!access.is_object()) read_access(setting, path, ".", access.plain());
      for (const auto& [beneath, inner] : access.members()) read_access(setting, path, beneath, inner.plain());
    }
    online_ = settings_.flag(cat(table, ".network.enabled")).value_or(online_);
    if (settings_.has(cat(table, ".network"))) proxies_.push_back(cat(table, ".network"));
  }

  void read_access(const std::string& setting, const std::string& place, const std::string& beneath,
                   const std::string& access) {
    const bool is_workspace = place == ":workspace_roots" || place == ":project_roots" || place == ":cwd";
    const std::string path =
        is_workspace ? beneath : cat(place == ":root" ? "/" : place, beneath == "." ? "" : cat('/', beneath));
    // The system's own files are always there, and temporary folders are private.
    if (path.starts_with(':') || path == "glob_scan_max_depth") return;
    if (access == "write") return fence_.allow_writes(setting, path);
    if (access != "read") return fence_.hide(setting, path);
    fence_.allow_reads(path);
    reads_workspace_ = reads_workspace_ || path == "/" || path == ".";
    if (path == ".") {
      mode_ = SandboxMode::read_only;
      reads_only_ = true;
    } else if (path != "/" && path != "~") {
      fence_.restrict_writes(setting, path, Effect::deny);
    }
  }

  // With its proxy on, Codex reaches only the domains that are listed.
  void read_network() {
    const std::string feature = at("features.network_proxy");
    const bool is_table = settings_.is_table(feature);
    const bool is_on = settings_.flag(is_table ? cat(feature, ".enabled") : feature).value_or(is_table);
    if (is_on && is_table) proxies_.push_back(feature);
    const bool gated =
        online_ && (is_on || std::ranges::any_of(proxies_, [&](const std::string& table) {
                      return settings_.has(cat(table, ".domains")) || settings_.has(cat(table, ".allowed_domains")) ||
                             settings_.has(cat(table, ".denied_domains")) || settings_.has(cat(table, ".mode"));
                    }));
    result_.put("network", "mode", gated ? "gated" : online_ ? "open" : "none");
    if (!gated) return;
    result_.defaults.set("network", "deny");
    const bool limited = std::ranges::any_of(
        proxies_, [&](const std::string& table) { return settings_.text(cat(table, ".mode")) == "limited"; });
    if (limited)
      return result_.leave_out("the allowed domains",
                               "mode 'limited' lets only reads through, and an allowed host takes any request");
    for (const std::string& table : proxies_) {
      for (const auto& [domain, answer] : settings_.members(cat(table, ".domains")))
        add_domain(table, domain, answer.text() == "allow");
      for (const std::string& domain : settings_.list(cat(table, ".allowed_domains"))) add_domain(table, domain, true);
      for (const std::string& domain : settings_.list(cat(table, ".denied_domains"))) add_domain(table, domain, false);
    }
  }

  // `**.x` is both `x` and `*.x`.
  void add_domain(const std::string& table, const std::string& domain, bool allowed) {
    for (const std::string& host :
         domain.starts_with("**.") ? Strings{domain.substr(3), domain.substr(1)} : Strings{domain})
      fence_.add_host(cat(table, ".domains"), host, allowed ? Effect::allow : Effect::deny);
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

  SettingsReader& settings_;
  std::string selected_;
  Imported result_{.origin = "Codex's settings"};
  ImportedFence fence_;
  SandboxMode mode_ = SandboxMode::read_only;
  bool reads_only_ = false;  // some permissions make the workspace read-only, which wins over the others
  bool reads_workspace_ = false;
  bool online_ = false;
  Strings proxies_;  // the tables that may list domains
};

}  // namespace

Imported import_codex(SettingsReader& settings, const ImportTarget& target) {
  return CodexImporter(settings, target).read();
}

}  // namespace keepup
