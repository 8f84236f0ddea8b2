#include "review/learn.h"

#include "base/files.h"
#include "base/path.h"
#include "base/shell.h"
#include "plan/prepare.h"
#include "rules/login_crossings.h"
#include "store/log.h"
#include "team/version.h"

namespace keepup::review {
namespace {

// Writes inside a writable mount are not logged, so the files' change times are used. A later edit counts too.
bool changed_since(const std::string& path, std::int64_t time_ms) {
  const FileInfo info = best_effort::file_info(path).value_or(FileInfo{});
  if (info.changed_ns / 1'000'000 >= time_ms) return true;
  return info.is_folder() && std::ranges::any_of(best_effort::list_folder(path), [&](const std::string& name) {
           return name != ".git" && name != ".keepup" && changed_since(child_of(path, name), time_ms);
         });
}

class Learner {
 public:
  Learner(Database& database, const std::string& run, const Environment& environment) : run_(run) {
    read_events(database, {.run = run}, [&](const StoredRecord& record, const LogEvent& event) {
      if (const auto* opening = std::get_if<RunEvent>(&event)) {
        opening_ = *opening;
        began_ms_ = record.time_ms;
      }
      if (const auto* decision = std::get_if<DecisionEvent>(&event)) decisions_.push_back(*decision);
      if (const auto* route = std::get_if<RouteEvent>(&event)) routes_.push_back(route->route);
      if (const auto* exit = std::get_if<ExitEvent>(&event)) duration_ms_ = exit->duration_ms.value_or(0);
    });
    result_.workspace = opening_.workspace;
    if (!best_effort::is_folder(result_.workspace))
      throw Error(cat("the run's workspace ", result_.workspace, " is gone"), "run it again, then learn from that");
    caller_ = locate_caller(result_.workspace, environment);
  }

  Learned learn() {
    const bool had_open_network = opening_.sandbox.summary.network == name_of(NetworkMode::open);
    put({"description"}, "Learned from one run");
    put({"provenance", "run"}, run_);
    put({"provenance", "time"}, format_time(began_ms_));
    put({"sandbox"}, had_full_access() ? "full-access" : "read-only");
    put({"network", "mode"}, had_open_network ? "open" : "none");
    if (had_open_network)
      result_.notes.emplace_back("the run had no gate on its network, so the log cannot tell what it needed");
    learn_command();
    learn_mounts();
    for (const DecisionEvent& decision : decisions_) learn_decision(decision);
    learn_escalations();
    learn_from_profile();
    Json asked;
    for (const CrossingKind kind : asked_) asked.set(key_of(kind), true);
    result_.profile.set("approval", asked_.empty() ? Json("never") : asked);
    const std::int64_t minutes = duration_ms_ * 3 / 60'000;
    put({"limits", "timeout"}, cat(std::max<std::int64_t>(minutes + 1, 10), 'm'));
    if (!rules_.empty()) result_.profile.set("policy", Json::object({{"rules", rules_}}));
    return result_;
  }

 private:
  void put(const Strings& path, const std::string& value, bool in_list = false) {
    put_setting(result_.profile, path, value, in_list);
  }
  bool had_full_access() const { return opening_.sandbox.summary.mode == name_of(SandboxMode::full_access); }
  void widen_fence() {
    if (result_.profile["sandbox"].text() == "read-only") put({"sandbox"}, "workspace-write");
  }
  void open_gate() {
    if (result_.profile["network"]["mode"].text() == "none") put({"network", "mode"}, "gated");
  }
  void allow(Json rule) {
    rule.set("decision", "allow");
    if (std::ranges::none_of(rules_, [&](const Json& old) { return old.dump() == rule.dump(); }))
      rules_.push_back(std::move(rule));
  }

  std::string portable(const std::string& path) const {
    const std::string written = is_within(path, caller_.workspace)      ? "."
                                : is_within(path, caller_.folders.home) ? "~"
                                                                        : "/";
    return portable_value({.key = "cwd", .value = path, .written = written}, caller_);
  }

  void learn_command() {
    const Strings words = opening_.argv.value_or(Strings{});
    if (has_text(join(words, " "), "[secret")) {
      result_.notes.emplace_back("the command held a secret, so it is left out");
    } else if (!words.empty()) {
      result_.profile.set("command", words);
    }
  }

  void learn_mounts() {
    // A file's time stamp can lag the clock by one tick.
    constexpr std::int64_t tick_ms = 4;
    for (const auto& [path, access, role] : opening_.sandbox.mounts) {
      const bool is_extra = role == MountRole::extra && !had_full_access();
      const bool is_stage = role == MountRole::stage;
      if (!is_extra && !is_stage && role != MountRole::workspace) continue;
      const bool written = access == Access::read_write && (is_stage || changed_since(path, began_ms_ - tick_ms));
      if (is_extra) put({written ? "additional_directories" : "readable_directories"}, portable(path), true);
      if (!is_extra && written) widen_fence();
      mounted_.push_back(path);
    }
  }

  void learn_write(const std::string& path) {
    const auto holds = [&](const std::string& folder) { return is_within(path, folder); };
    if (path == child_of(caller_.workspace, ".git")) return widen_fence();
    if (std::ranges::none_of(mounted_, holds))
      return put({"additional_directories"}, portable(best_effort::is_folder(path) ? path : parent_of(path)), true);
    // In a rule, a `*` in the name would be a wildcard; `?` matches that character and little else.
    allow(Json::object({{"path", replace_all(portable(path), "*", "?")}}));
  }

  void learn_decision(const DecisionEvent& record) {
    const CrossingKind kind = record.crossing.kind;
    const std::string& target = record.crossing.target;
    const Decider& by = record.decided_by;
    const bool allowed = record.decision == Effect::allow;
    if (kind == CrossingKind::escalation) {
      if (const auto escalation = Escalation::parse(target)) escalations_.push_back(*escalation);
      return;
    }
    if (record.crossing.tool.starts_with("route:")) return open_gate();
    if ((by == DecidedBy::rule && !allowed) || by == DecidedBy::limit ||
        (by == DecidedBy::fence && !allowed && kind != CrossingKind::network) || has_text(target, "[secret")) {
      return add_unique(result_.notes, cat("left out: ", name_of(kind), ' ', target, " (", record.reason, ")"));
    }
    if (by != DecidedBy::rule && !record.rule.empty() && asked_.insert(kind).second) {
      result_.notes.push_back(cat("the rule ", record.rule, " will still ask, as the strictest rule wins"));
    }
    if (kind == CrossingKind::network) {
      open_gate();
      hosts_.push_back(target.substr(0, target.rfind(':')));
      if (hosts_.back() == "localhost") return learn_host_port(target.substr(target.rfind(':') + 1));
      put({"network", "allowed_domains"}, target, true);
    }
    if (kind == CrossingKind::file_write) learn_write(written_path(target, record.crossing.args));
    if (uses_login(kind)) learn_login(record);
    if (kind == CrossingKind::tool) put({"tools", "allow"}, record.crossing.tool, true);
    if (kind == CrossingKind::command && !(by == DecidedBy::policy_default && allowed)) learn_program(record);
  }

  void learn_login(const DecisionEvent& record) {
    const Crossing& crossing = record.crossing;
    if (crossing.kind != CrossingKind::sign) open_gate();
    if (crossing.kind == CrossingKind::sign) put({"ssh_agent"}, "true");
    if (crossing.tool == reading_tool && record.decided_by == DecidedBy::policy_default) return;
    // A rule for it would let the key log in anywhere.
    if (crossing.target.ends_with(unknown_host))
      return add_unique(result_.notes, cat("left out: sign ", crossing.target));
    allow(Json::object({{key_of(crossing.kind), rule_subject_for(crossing.kind, crossing.target)}}));
  }

  void learn_host_port(const std::string& port) {
    const auto pair = std::ranges::find_if(escalations_, [&](const Escalation& one) {
      return one.kind == Escalation::Kind::host_port && one.subject.starts_with(cat(port, ':'));
    });
    put({"network", "host_ports"}, pair == escalations_.end() ? port : pair->subject, true);
  }

  void learn_program(const DecisionEvent& record) {
    Strings argv = record.crossing.args;
    argv.insert(argv.begin(), record.crossing.tool);
    for (const SimpleCommand& command : commands_of(argv)) {
      Strings words = plain_words(command.words);
      for (std::string& word : words) word = replace_all(word, "*", "?");
      if (!command.unparsed && !words.empty()) allow(Json::object({{"command", words}}));
    }
  }

  void learn_escalations() {
    for (const auto& [kind, value, about] : escalations_) {
      const std::string host = value.substr(0, value.find(':'));
      if (kind == Escalation::Kind::add_host && contains(hosts_, host))
        put({"network", "hosts", host}, value.substr(host.size() + 1));
      if (kind == Escalation::Kind::credential) learn_credential(value);
      if (kind == Escalation::Kind::show) put({"show"}, portable(value), true);
      if (kind == Escalation::Kind::env_file) put({"env", "files"}, portable(value), true);
      const bool is_own_image = value == opening_.sandbox.image;
      if (kind == Escalation::Kind::image && is_own_image) put({"image"}, value);
      if (kind == Escalation::Kind::build)
        put(is_own_image ? Strings{"dockerfile"} : Strings{"build", "context"}, portable(value));
      if (kind == Escalation::Kind::service) add_unique(result_.notes, cat("left out: the service ", value));
      if (kind != Escalation::Kind::publish) continue;
      put({"network", "publish"}, value, true);
      open_gate();
    }
  }

  // Only its name is kept, which is all that a project's profile may say of it.
  void learn_credential(const std::string& name) {
    if (contains(name, ':')) return add_unique(result_.notes, cat("left out: the project's own credential ", name));
    put({"credentials"}, name, true);
    open_gate();
  }

  // The log holds no values of variables and no routes' settings, so those come from the profile as it is now.
  void learn_from_profile() {
    Profile used;
    try {
      used = load_configuration({caller_.workspace, to_entries(caller_.environment), opening_.sandbox.summary.profile})
                 .profile;
    } catch (const Error& error) {
      result_.notes.push_back(cat("routes, hidden paths and set variables are not carried over: ", error.what()));
    }
    for (const Setting& setting : used.settings) {
      const std::string& top = setting.path.front();
      if (top == "setup" || top == "private_directories" || top == "devcontainer")
        add_unique(result_.notes, cat("left out: the profile's ", top));
      if (setting.is_from_project_file) continue;
      const bool is_kept = top == "hide" || top == "cwd" || top == "model" || top == "budget" ||
                           setting.key.starts_with("env.set.") || setting.key.starts_with("tools.deny") ||
                           (top == "limits" && setting.layer != Layer::built_in);
      if (is_kept || (top == "routes" && contains(routes_, setting.path[1])))
        put(setting.path, portable_value(setting, caller_), setting.in_list);
    }
    for (const std::string& name : opening_.variables) {
      if (!used.variables.contains(name)) put({"env", "inherit"}, name, true);
    }
  }

  std::string run_;
  RunEvent opening_;
  std::vector<DecisionEvent> decisions_;
  std::int64_t duration_ms_ = 0;
  Caller caller_;
  std::int64_t began_ms_ = 0;
  Learned result_;
  Strings mounted_;
  Strings hosts_;
  Strings routes_;
  Escalations escalations_;
  Json::List rules_;
  std::set<CrossingKind> asked_;
};

}  // namespace

Learned learn_from(Database& database, const std::string& run, const Environment& environment) {
  return Learner(database, run, environment).learn();
}

}  // namespace keepup::review
