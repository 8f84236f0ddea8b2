#include "review/learn.h"

#include "base/files.h"
#include "base/path.h"
#include "profile/configuration.h"
#include "profile/team/version.h"
#include "rules/shell.h"
#include "store/log.h"

namespace keepup::review {
namespace {

// Writes inside a writable mount are not logged, so the files themselves are asked. A later edit counts too.
bool changed_since(const std::string& path, std::int64_t time_ms) {
  const FileInfo info = best_effort::file_info(path).value_or(FileInfo{});
  if (info.changed_ns / 1'000'000 >= time_ms) return true;
  return info.is_folder() && std::ranges::any_of(best_effort::list_folder(path), [&](const std::string& name) {
           return name != ".git" && name != ".keepup" && changed_since(child_of(path, name), time_ms);
         });
}

class Learner {
 public:
  Learner(Database& database, const std::string& run, const Environment& environment) {
    read_records(database, {.run = run}, [&](const Json& record) { records_.push_back(record); });
    opening_ = records_.front();
    result_.workspace = opening_["workspace"].text();
    if (!best_effort::is_folder(result_.workspace))
      throw Error(cat("the run's workspace ", result_.workspace, " is gone"), "run it again, then learn from that");
    site_ = locate_site(result_.workspace, environment);
    // A file's time stamp can lag the clock by one tick.
    began_ms_ = parse_time(opening_["time"].text()) - 4;
  }

  Learned learn() {
    const Json& sandbox = opening_["sandbox"];
    put({"description"}, "Learned from one run");
    put({"provenance", "run"}, opening_["run"].text());
    put({"provenance", "time"}, opening_["time"].text());
    put({"sandbox"}, sandbox["mode"].text() == "full-access" ? "full-access" : "read-only");
    put({"network", "mode"}, sandbox["network"].text() == "open" ? "open" : "none");
    if (sandbox["network"].text() == "open")
      result_.notes.emplace_back("the run had no gate on its network, so the log cannot tell what it needed");
    learn_command();
    learn_mounts();
    for (const Json& record : records_) {
      if (record["event"].text() == "decision") learn_decision(record);
      if (record["event"].text() == "route") routes_.push_back(record["route"].text());
    }
    learn_escalations();
    learn_from_profile();
    Json asked;
    for (const Kind kind : asked_) asked.set(key_of(kind), true);
    result_.profile.set("approval", asked_.empty() ? Json("never") : asked);
    const std::int64_t minutes = records_.back()["duration_ms"].integer() * 3 / 60'000;
    put({"limits", "timeout"}, cat(std::max<std::int64_t>(minutes + 1, 10), 'm'));
    if (!rules_.empty()) result_.profile.set("policy", Json::object({{"rules", rules_}}));
    return result_;
  }

 private:
  void put(const Strings& path, const std::string& value, bool in_list = false) {
    put_setting(result_.profile, path, value, in_list);
  }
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
    const std::string written = is_within(path, site_.workspace)      ? "."
                                : is_within(path, site_.folders.home) ? "~"
                                                                      : "/";
    return portable_value({.key = "cwd", .value = path, .written = written}, site_);
  }

  void learn_command() {
    const Strings words = opening_["argv"].strings();
    if (has_text(join(words, " "), "[secret")) {
      result_.notes.emplace_back("the command held a secret, so it is left out");
    } else if (!words.empty()) {
      result_.profile.set("command", words);
    }
  }

  void learn_mounts() {
    for (const Json& mount : opening_["sandbox"]["mounts"].list()) {
      const std::string& path = mount["path"].text();
      const bool is_extra = mount["role"].text() == "extra" && opening_["sandbox"]["mode"].text() != "full-access";
      if (!is_extra && mount["role"].text() != "workspace") continue;
      const bool written = mount["access"].text() == "rw" && changed_since(path, began_ms_);
      if (is_extra) put({written ? "additional_directories" : "readable_directories"}, portable(path), true);
      if (!is_extra && written) widen_fence();
      mounted_.push_back(path);
    }
  }

  void learn_write(const std::string& path) {
    const auto holds = [&](const std::string& folder) { return is_within(path, folder); };
    if (path == child_of(site_.workspace, ".git")) return widen_fence();
    if (std::ranges::none_of(mounted_, holds))
      return put({"additional_directories"}, portable(best_effort::is_folder(path) ? path : parent_of(path)), true);
    // In a rule these two would be wildcards; `?` matches them and little else.
    allow(Json::object({{"path", replace_all(portable(path), "*", "?")}}));
  }

  void learn_decision(const Json& record) {
    const Kind kind = parse_name<Kind>(record["kind"].text(), "kind");
    const std::string& target = record["target"].text();
    const std::string& by = record["decided_by"].text();
    const bool allowed = record["decision"].text() == "allow";
    if (kind == Kind::escalation) return escalations_.push_back(target);
    if (record["tool"].text().starts_with("route:")) return open_gate();
    if ((by == "rule" && !allowed) || by == "limit" || (by == "fence" && !allowed && kind != Kind::network) ||
        has_text(target, "[secret")) {
      return add_unique(result_.notes,
                        cat("left out: ", name_of(kind), ' ', target, " (", record["reason"].text(), ")"));
    }
    if (by != "rule" && !record["rule"].is_null() && asked_.insert(kind).second) {
      result_.notes.push_back(cat("the rule ", record["rule"].text(), " will still ask, as the strictest rule wins"));
    }
    if (kind == Kind::network) {
      open_gate();
      hosts_.push_back(target.substr(0, target.rfind(':')));
      if (hosts_.back() == "localhost")
        return put({"network", "host_ports"}, target.substr(target.rfind(':') + 1), true);
      put({"network", "allowed_domains"}, target, true);
    }
    if (kind == Kind::file_write) learn_write(written_path(target, record["args"].strings()));
    if (kind == Kind::tool) put({"tools", "allow"}, record["tool"].text(), true);
    if (kind == Kind::command && !(by == "default" && allowed)) learn_program(record);
  }

  void learn_program(const Json& record) {
    Strings argv = record["args"].strings();
    argv.insert(argv.begin(), record["tool"].text());
    for (const SimpleCommand& command : commands_of(argv)) {
      Strings words = plain_words(command.words);
      for (std::string& word : words) word = replace_all(word, "*", "?");
      if (!command.unparsed && !words.empty()) allow(Json::object({{"command", words}}));
    }
  }

  void learn_escalations() {
    for (const std::string& target : escalations_) {
      const std::string kind = target.substr(0, target.find(':'));
      const std::string value = target.substr(target.find(':') + 1);
      const std::string host = value.substr(0, value.find(':'));
      if (kind == "add-host" && contains(hosts_, host)) put({"network", "hosts", host}, value.substr(host.size() + 1));
      if (kind == "image") put({"image"}, value);
      if (kind == "build") put({"dockerfile"}, portable(value));
      if (kind != "publish") continue;
      put({"network", "publish"}, value, true);
      open_gate();
    }
  }

  // The log holds no values of variables and no routes' settings, so those come from the profile as it is now.
  void learn_from_profile() {
    Profile used;
    try {
      used = load_configuration({site_.workspace, to_entries(site_.environment), opening_["sandbox"]["profile"].text()})
                 .profile;
    } catch (const Error& error) {
      result_.notes.push_back(cat("routes, hidden paths and set variables are not carried over: ", error.what()));
    }
    for (const Setting& setting : used.settings) {
      const std::string& top = setting.path.front();
      const bool is_kept = top == "hide" || top == "cwd" || top == "model" || top == "budget" ||
                           setting.key.starts_with("env.set.") || setting.key.starts_with("tools.deny") ||
                           (top == "limits" && setting.layer != Layer::built_in);
      if (is_kept || (top == "routes" && contains(routes_, setting.path[1])))
        put(setting.path, portable_value(setting, site_), setting.in_list);
    }
    for (const std::string& name : opening_["variables"].strings()) {
      if (!used.variables.contains(name)) put({"env", "inherit"}, name, true);
    }
  }

  Json::List records_;
  Json opening_;
  Site site_;
  std::int64_t began_ms_ = 0;
  Learned result_;
  Strings mounted_;
  Strings hosts_;
  Strings routes_;
  Strings escalations_;
  Json::List rules_;
  std::set<Kind> asked_;
};

}  // namespace

Learned learn_from(Database& database, const std::string& run, const Environment& environment) {
  return Learner(database, run, environment).learn();
}

}  // namespace keepup::review
