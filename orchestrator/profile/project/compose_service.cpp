#include "profile/project/compose_service.h"

#include "base/files.h"
#include "base/path.h"
#include "profile/commands.h"
#include "profile/project/compose_values.h"
#include "profile/values.h"

namespace keepup {
namespace {

// These change nothing that a service in a sandbox could notice, or are read together with another key.
constexpr std::array idle_compose_keys{"x-*",        "restart",  "labels",      "logging", "init",    "tty",
                                       "stdin_open", "stop_*",   "pull_policy", "tmpfs",   "develop", "annotations",
                                       "attach",     "env_file", "links",       "profiles"};

class ServiceReader : ProjectFileReader {
 public:
  ServiceReader(ComposeService& into, const std::string& folder, ProjectFiles& files, bool is_main)
      : ProjectFileReader(files), into_(into), service_(into.service), folder_(folder), is_main_(is_main) {}

  Strings read(const yaml::Node& node, const yaml::Node& document) {
    for (const yaml::Node& entry : node.entries()) {
      if (entry.tag == "!reset" || entry.tag == "!override") forget(entry.key);
    }
    if (has_value(node["profiles"])) into_.is_in_a_profile = !node["profiles"].items().empty();
    into_.is_built |= has_value(node["build"]);
    try {
      if (has_value(node["env_file"])) read_variable_files(node["env_file"]);
      for (const yaml::Node& entry : node.entries()) read_key(entry, document);
    } catch (const Error& error) {
      into_.error = error;
    }
    return std::move(awaited_);
  }

 private:
  static bool has_value(const yaml::Node& entry) { return !entry.is_empty() && entry.tag != "!reset"; }

  // What earlier files have said under this key.
  void forget(const std::string& key) {
    if (key == "ports") service_.ports.clear();
    if (key == "environment") service_.variables.clear();
    if (key == "volumes") service_.files.clear();
    if (key == "depends_on") service_.depends_on.clear();
    if (key == "command") service_.command.clear();
    if (key == "entrypoint") service_.entrypoint.clear();
    if (key == "user") service_.user.clear();
    if (key == "healthcheck") service_.ready.clear();
    if (key == "profiles") into_.is_in_a_profile = false;
    if (key == "build") std::tie(into_.is_built, into_.dockerfile, into_.build) = std::tuple(false, "", BuildOptions{});
  }

  void read_key(const yaml::Node& entry, const yaml::Node& document) {
    if (!has_value(entry) || matches_any(idle_compose_keys, entry.key)) return;
    if (entry.key == "secrets" || entry.key == "configs") {
      read_named_files(entry, document[entry.key]);
    } else if (!read_what_runs(entry) && !read_surroundings(entry)) {
      leave_out(entry, "keepup chooses how a service is contained");
    }
  }

  std::optional<std::string> look_up(const std::string& name) const {
    if (name == "PWD") return folder_;
    const auto value = files_.borrow(name);
    return value ? value : files_.borrow_from(child_of(folder_, ".env"), name);
  }

  std::string fill(const std::string& written) const override {
    return interpolate_compose(written, [&](const std::string& name) { return look_up(name); });
  }

  std::string path(const std::string& written) const {
    return expand_path(written, folder_, files_.caller.folders.home);
  }
  bool is_true(const yaml::Node& node) const { return !node.is_empty() && parse(node, parse_boolean); }
  bool is_false(const yaml::Node& node) const { return !node.is_empty() && !is_true(node); }

  void leave_out(const yaml::Node& node, const std::string& why, const std::string& what = {}) {
    into_.left_out.push_back(
        {node.key_place.empty() ? node.place : node.key_place, what.empty() ? node.key : what, why});
  }

  Strings words(const yaml::Node& node) const {
    if (node.type == yaml::Node::Type::scalar) return parse(node, split_quoted);
    Strings all;
    for (const yaml::Node* item : node.items()) all.push_back(text(*item));
    return all;
  }

  bool read_what_runs(const yaml::Node& entry) {
    const std::string& key = entry.key;
    if (key == "image") {
      service_.image = parse(entry, image_reference);
    } else if (key == "command" || key == "entrypoint") {
      (key == "command" ? service_.command : service_.entrypoint) = command_text(words(entry));
    } else if (key == "user") {
      service_.user = parse(entry, container_user);
    } else if (key == "working_dir") {
      service_.folder = absolute_path(text(entry), "/");
    } else if (key == "environment") {
      read_variables(entry, service_.variables);
    } else if (key == "ports" || key == "expose") {
      for (const yaml::Node* item : entry.items()) read_port(*item);
    } else if (key == "healthcheck") {
      read_healthcheck(entry);
    } else if (key == "depends_on") {
      read_dependencies(entry);
    } else {
      return false;
    }
    const std::map<std::string, std::string> own_names{
        {"environment", "env"}, {"expose", "ports"}, {"healthcheck", "ready"}};
    into_.written.emplace_back(own_names.contains(key) ? own_names.at(key) : key, entry);
    return true;
  }

  bool read_surroundings(const yaml::Node& entry) {
    const std::string& key = entry.key;
    if (key == "build") {
      if (is_main_) read_build(entry);
    } else if (key == "volumes") {
      for (const yaml::Node* item : entry.items()) read_volume(*item);
    } else if (key == "container_name" || key == "hostname") {
      add_alias(entry);
    } else if (key == "networks") {
      for (const yaml::Node& network : entry.is_map() ? entry.entries() : std::vector<yaml::Node>{}) {
        for (const yaml::Node* alias : network["aliases"].items()) add_alias(*alias);
      }
    } else if (key == "extends") {
      leave_out(entry, "write the service out, or name both files under 'compose'");
    } else {
      return key == "network_mode" && entry.text().starts_with("service:");
    }
    return true;
  }

  void add_alias(const yaml::Node& node) {
    if (const std::string name = text(node); is_plain_name(name)) add_unique(service_.aliases, name);
  }

  // A name with no value takes the caller's.
  void read_variables(const yaml::Node& node, Environment& into) const {
    const auto set = [&](const std::string& name, std::optional<std::string> value) {
      if (!value) value = look_up(name);
      if (value) into[name] = *value;
    };
    for (const yaml::Node& entry : node.is_map() ? node.entries() : std::vector<yaml::Node>{}) {
      set(yaml::key_of(entry).parse(service_variable), entry.is_empty() ? std::nullopt : std::optional(text(entry)));
    }
    for (const yaml::Node* item : node.is_map() ? std::vector<const yaml::Node*>{} : node.items()) {
      const std::string name =
          item->parse([](const std::string& pair) { return service_variable(pair.substr(0, pair.find('='))); });
      set(name, item->text() == name ? std::nullopt : std::optional(text(*item).substr(name.size() + 1)));
    }
  }

  void read_variable_files(const yaml::Node& list) {
    for (const yaml::Node* item : list.items()) {
      const yaml::Node& named = item->is_map() ? (*item)["path"] : *item;
      const bool is_optional = item->is_map() && is_false((*item)["required"]);
      const Environment variables = parse(named, [&](const std::string& written) {
        return is_optional && !exists(path(written)) ? Environment{} : files_.borrow_all(path(written), is_main_);
      });
      for (const auto& [name, value] : variables) service_.variables[name] = value;
    }
  }

  void read_port(const yaml::Node& item) {
    yaml::Node port = item;
    if (item.is_map()) {
      const auto part = [&](const char* key, const char* otherwise) {
        return item[key].is_empty() ? otherwise : item[key].text();
      };
      port = yaml::scalar_at(cat(part("published", ""), ':', part("target", ""), '/', part("protocol", "tcp")),
                             item.place);
    }
    for (const PortPair& ports : parse(port, compose_ports)) add_unique(service_.ports, ports);
  }

  // It is tried far more often than its interval says, so only the time that its retries would take is kept.
  void read_healthcheck(const yaml::Node& check) {
    const yaml::Node& test = check["test"];
    Strings command = test.type == yaml::Node::Type::scalar ? Strings{"CMD-SHELL", text(test)} : words(test);
    if (is_true(check["disable"])) command = {"NONE"};
    try {
      if (!command.empty()) service_.ready = command_text(health_command(command));
    } catch (const Error& error) {
      throw error.at(test.place);
    }
    constexpr Duration usual_interval = std::chrono::seconds(30);
    constexpr Duration least = std::chrono::seconds(20);
    constexpr Duration most = std::chrono::hours(1);
    const auto time = [&](const char* key, Duration otherwise) {
      return check[key].is_empty() ? otherwise : std::min(parse(check[key], parse_duration), most);
    };
    const double retries = check["retries"].is_empty() ? 3 : std::min(parse(check["retries"], parse_number), 1e6);
    const auto retrying = std::chrono::duration_cast<Duration>(time("interval", usual_interval) * retries);
    service_.timeout = std::clamp(time("start_period", {}) + retrying, least, most);
  }

  void read_dependencies(const yaml::Node& node) {
    for (const yaml::Node& entry : node.is_map() ? node.entries() : std::vector<yaml::Node>{}) {
      add_unique(service_.depends_on, entry.key);
      if (is_false(entry["required"])) into_.optional_dependencies.push_back(entry.key);
      if (text(entry["condition"]) == "service_completed_successfully") awaited_.push_back(entry.key);
    }
    for (const std::string& name : node.is_map() ? Strings{} : node.texts()) add_unique(service_.depends_on, name);
  }

  void read_build(const yaml::Node& node) {
    const yaml::Node& context = node.is_map() ? node["context"] : node;
    const auto existing = [&](const yaml::Node& named, const std::string& from) {
      return parse(named, [&](const std::string& written) { return existing_path(absolute_path(written, from)); });
    };
    if (!context.is_empty() || into_.build.context.empty())
      into_.build.context = context.is_empty() ? folder_ : existing(context, folder_);
    if (into_.dockerfile.empty()) into_.dockerfile = child_of(into_.build.context, "Dockerfile");
    if (!node.is_map()) return;
    if (!node["dockerfile"].is_empty()) into_.dockerfile = existing(node["dockerfile"], into_.build.context);
    read_variables(node["args"], into_.build.arguments);
    if (!node["target"].is_empty()) into_.build.target = parse(node["target"], stage_name);
    for (const yaml::Node& entry : node.entries()) {
      if (!contains(std::array{"context", "dockerfile", "args", "target"}, entry.key))
        leave_out(entry, "a build gets only its context, arguments and target", cat("build.", entry.key));
    }
  }

  void read_volume(const yaml::Node& item) {
    if (!item.is_map()) return add_file(parse(item, compose_volume), item, item.text());
    if (text(item["type"]) == "bind")
      add_file({text(item["source"]), text(item["target"]), is_true(item["read_only"])}, item, item["source"].scalar);
  }

  void read_named_files(const yaml::Node& list, const yaml::Node& definitions) {
    const char* folder = list.key == "secrets" ? "/run/secrets" : "/";
    for (const yaml::Node* item : list.items()) {
      const std::string name = text(item->is_map() ? (*item)["source"] : *item);
      const std::string target = item->is_map() ? text((*item)["target"]) : "";
      const yaml::Node& file = definitions[name]["file"];
      if (file.is_empty()) leave_out(*item, "only those from a file are", list.key);
      if (!file.is_empty())
        add_file({text(file), absolute_path(target.empty() ? name : target, folder), true}, *item, file.scalar);
    }
  }

  // One of the engine's volumes needs nothing: a service starts with empty storage of its own.
  void add_file(const ComposeVolume& volume, const yaml::Node& item, const std::string& written) {
    if (volume.source.empty()) return;
    const std::string& workspace = files_.caller.workspace;
    const std::string source = path(volume.source);
    const std::string what = cat("the volume ", written);
    if (is_main_ && is_within(workspace, source)) {
      into_.workspace_target = absolute_path(relative_to(workspace, source), volume.target);
    } else if (is_main_) {
      leave_out(item, "mount a folder with readable_directories or additional_directories", what);
    } else if (!is_beneath(source, workspace)) {
      leave_out(item, "a service gets only files from within the workspace", what);
    } else if (!volume.is_read_only && !exists(source)) {
      leave_out(item, "a service's data ends with it", what);
    } else {
      const std::string target = yaml::scalar_at(volume.target, item.place).parse(container_path);
      std::erase_if(service_.files, [&](const ServiceFile& file) { return file.target == target; });
      service_.files.push_back({source, target, !volume.is_read_only && is_folder(source)});
      into_.written.emplace_back("files", item);
    }
  }

  ComposeService& into_;
  Service& service_;
  const std::string& folder_;
  const bool is_main_;
  Strings awaited_;
};

}  // namespace

Strings read_compose_service(const yaml::Node& entry, const yaml::Node& document, const std::string& folder,
                             bool is_main, ProjectFiles& files, ComposeService& into) {
  return ServiceReader(into, folder, files, is_main).read(entry, document);
}

}  // namespace keepup
