#include "profile/project/devcontainer.h"

#include "base/files.h"
#include "base/path.h"
#include "digest/digest.h"
#include "profile/commands.h"
#include "profile/project/compose_values.h"
#include "profile/values.h"
#include "yaml/jsonc.h"

namespace keepup {
namespace {

constexpr std::array lifecycle_keys{"onCreateCommand", "updateContentCommand", "postCreateCommand", "postStartCommand",
                                    "postAttachCommand"};
// Any other key is an editor's business, or changes nothing here.
constexpr std::array<std::pair<const char*, const char*>, 8> refused_keys{
    {{"initializeCommand", "it would run on this machine"},
     {"privileged", "the container keeps its restrictions"},
     {"capAdd", "the container keeps its restrictions"},
     {"securityOpt", "the container keeps its restrictions"},
     {"runArgs", "the container keeps its restrictions"},
     {"mounts", "use private_directories, readable_directories or additional_directories"},
     {"features", "install what they add in a Dockerfile"},
     {"secrets", "pass a variable with -e, or use a credential"}}};

bool asks_for_something(const yaml::Node& node) {
  return !node.children.empty() || (!node.scalar.empty() && node.scalar != "false");
}

class DevcontainerReader : ProjectFileReader {
 public:
  DevcontainerReader(const yaml::Node& document, const std::string& folder, ProjectFiles& files)
      : ProjectFileReader(files),
        root_(document),
        folder_(folder),
        profile_(files.profile),
        workspace_(files.caller.workspace) {}

  void apply() {
    if (!root_["dockerComposeFile"].is_empty()) read_compose_services();
    read_workspace_folder();
    read_source();
    read_variables();
    read_user();
    read_ports();
    read_lifecycle();
    for (const auto& [key, why] : refused_keys) {
      if (asks_for_something(root_[key])) leave_out(key, why);
    }
  }

 private:
  std::optional<std::string> look_up(const std::string& content) const {
    const auto borrow = [&](const std::string& name) { return files_.borrow(name); };
    for (const char* scope : {"localEnv", "env"}) {
      if (auto value = scoped_variable(content, scope, borrow)) return value;
    }
    // One of the image's own is filled in when the command starts.
    const Strings parts = split(content, ':');
    if (parts.size() > 1 && parts[0] == "containerEnv" && container_variables_.contains(parts[1]))
      return container_variables_.at(parts[1]);
    const Environment known{{"localWorkspaceFolder", workspace_},
                            {"localWorkspaceFolderBasename", base_name(workspace_)},
                            {"containerWorkspaceFolder", opened_folder_},
                            {"containerWorkspaceFolderBasename", base_name(opened_folder_)},
                            {"devcontainerId", sha256_hex(folder_).substr(0, 32)}};
    return looking_in(known)(content);
  }

  std::string fill(const std::string& written) const override {
    return interpolate_braces(written, [&](const std::string& content) { return look_up(content); });
  }

  std::string path(const yaml::Node& node) const {
    if (node.is_empty()) return folder_;
    return parse(node, [&](const std::string& written) { return existing_path(absolute_path(written, folder_)); });
  }
  bool is_unset(const std::string& key) const { return profile_.setting(key).layer == Layer::built_in; }
  void leave_out(const std::string& what, const std::string& why) const { files_.leave_out(root_.place, what, why); }

  void read_compose_services() {
    Strings paths;
    for (const yaml::Node* item : root_["dockerComposeFile"].items()) paths.push_back(path(*item));
    const std::string name = text(root_["service"]);
    if (name.empty() || paths.empty())
      throw Error(cat(root_.place, ": dockerComposeFile needs a file and a 'service'"),
                  "name the service that commands run in");
    ComposeServices all = read_compose(paths, files_, name);
    Strings names;
    for (auto& other : all) {
      names.push_back(other.first);
      std::erase(other.second.service.depends_on, name);
    }
    if (!all.contains(name))
      throw Error(cat(root_["service"].place, ": there is no service '", root_["service"].scalar, "'"),
                  suggest(root_["service"].scalar, names));
    main_ = std::move(all.extract(name).mapped());
    if (main_.error) throw Error(*main_.error);
    for (const auto& [place, what, why] : main_.left_out) files_.leave_out(place, what, why);
    add_services(all, files_, main_.service.depends_on);
    const yaml::Node& wanted = root_["runServices"];
    for (const std::string& started : main_.service.depends_on) all.erase(started);
    add_services(all, files_, wanted.is_empty() ? std::nullopt : std::optional(wanted.texts()));
  }

  // Where `workspaceMount` puts the workspace. Empty if it mounts something else.
  std::string mounted_workspace() const {
    Environment fields = to_environment(split(text(root_["workspaceMount"]), ','));
    const std::string source = absolute_path(fields["source"] + fields["src"], "/");
    const std::string target = fields["target"] + fields["dst"] + fields["destination"];
    if (source != "/" && is_within(workspace_, source) && target.starts_with('/'))
      return absolute_path(relative_to(workspace_, source), target);
    if (asks_for_something(root_["workspaceMount"])) leave_out("workspaceMount", "only the workspace is mounted");
    return {};
  }

  void read_workspace_folder() {
    const yaml::Node& named = root_["workspaceFolder"];
    const std::string usual = child_of("/workspaces", base_name(workspace_));
    opened_folder_ = named.is_empty() ? workspace_ : absolute_path(text(named), "/");
    std::string mounted = main_.workspace_target.empty() ? mounted_workspace() : main_.workspace_target;
    if (mounted.empty()) mounted = named.is_empty() || is_within(opened_folder_, usual) ? usual : opened_folder_;
    try {
      profile_.layout.workspace = container_path(mounted);
    } catch (const Error& error) {
      if (!named.is_empty()) leave_out("workspaceFolder", error.hint());
      opened_folder_ = workspace_;
    }
    if (named.is_empty() || profile_.layout.workspace.empty()) return;
    profile_.layout.starts_there = true;
    files_.note("devcontainer.workspace_folder", named);
    if (is_unset("cwd") && files_.caller.folder == workspace_ && is_beneath(opened_folder_, mounted)) {
      profile_.cwd = child_of(workspace_, relative_to(opened_folder_, mounted));
      files_.note("cwd", named);
    }
  }

  void read_source() {
    const yaml::Node& build = root_["build"];
    const yaml::Node& file = !build["dockerfile"].is_empty()   ? build["dockerfile"]
                             : !build["dockerFile"].is_empty() ? build["dockerFile"]
                                                               : root_["dockerFile"];
    if (!file.is_empty()) {
      main_.dockerfile = path(file);
      main_.build.context = path(build["context"].is_empty() ? root_["context"] : build["context"]);
      for (const yaml::Node& entry : build["args"].entries())
        main_.build.arguments[name_of_variable(entry)] = text(entry);
      if (!build["target"].is_empty()) main_.build.target = parse(build["target"], stage_name);
      if (asks_for_something(build["options"]))
        leave_out("build.options", "a build gets only its context, arguments and target");
    } else if (!root_["image"].is_empty()) {
      main_.service.image = parse(root_["image"], image_reference);
    }
    if (main_.dockerfile.empty() && main_.service.image.empty())
      throw Error(cat(root_.place, " names no image"), "give it 'image', 'build' or 'dockerComposeFile'");
    if (!is_unset("image") || !is_unset("dockerfile")) return;
    yaml::Node source = !file.is_empty() ? file : root_["image"].is_empty() ? root_["service"] : root_["image"];
    for (const auto& [key, node] : main_.written) {
      if (key == "image" && root_["image"].is_empty()) source = node;
    }
    if (main_.dockerfile.empty()) {
      profile_.image = main_.service.image;
      return files_.note("image", source);
    }
    // The image carries the context into the sandbox.
    for (const std::string& used : {main_.build.context, main_.dockerfile}) {
      if (files_.caller.in_workspace(folder_) && !is_within(real_path_so_far(used), workspace_))
        throw Error(cat(source.place, ": the build uses a path outside the workspace"),
                    "keep the Dockerfile and its context in the project");
    }
    profile_.dockerfile = main_.dockerfile;
    profile_.build = main_.build;
    files_.note("dockerfile", source);
  }

  static std::string name_of_variable(const yaml::Node& entry) { return yaml::key_of(entry).parse(service_variable); }

  void read_variables() {
    container_variables_ = main_.service.variables;
    std::map<std::string, const yaml::Node*> origins;
    const auto read = [&](const char* key, Environment variables) {
      for (const yaml::Node& entry : root_[key].entries()) {
        variables[name_of_variable(entry)] = text(entry);
        origins[entry.key] = &entry;
        if (entry.is_empty()) variables.erase(entry.key);
      }
      return variables;
    };
    container_variables_ = read("containerEnv", container_variables_);
    for (const auto& [name, value] : read("remoteEnv", container_variables_)) {
      if (!is_unset(cat("env.set.", name)) || matches_any(profile_.inherited_variables, name)) continue;
      profile_.variables[name] = value;
      files_.note(cat("env.set.", name), origins.contains(name) ? *origins.at(name) : root_["service"]);
    }
  }

  // Files in the workspace have to stay the caller's, so only the name is taken, as other tools do by changing the id.
  void read_user() {
    std::string user = main_.service.user;
    for (const char* key : {"containerUser", "remoteUser"}) {
      if (!root_[key].is_empty()) user = parse(root_[key], container_user);
    }
    user = user.substr(0, user.find(':'));
    if (user == "root" || user == "nobody" || parse_integer(user)) {
      leave_out(cat("the user ", user), "commands run with your own id, and with no privileges");
    } else {
      profile_.layout.user = user;
    }
  }

  void read_ports() {
    std::vector<PortPair> ports = main_.service.ports;
    for (const yaml::Node* item : root_["appPort"].items()) append_all(ports, parse(*item, compose_ports));
    for (const yaml::Node* item : root_["forwardPorts"].items()) {
      // "db:5432" is a service's port, which is on the same loopback.
      const auto port =
          parse(*item, [](const std::string& text) { return parse_port(text.substr(text.rfind(':') + 1)); });
      ports.push_back({port, port});
    }
    if (!ports.empty() && profile_.network == NetworkMode::none)
      return leave_out("forwardPorts", "the sandbox has no network");
    for (const PortPair& one : ports) {
      const auto clashes = [&](const PortPair& other) { return other.host == one.host; };
      const auto leads_out = [&](const PortPair& other) { return clashes(other) || other.inside == one.inside; };
      if (std::ranges::any_of(profile_.published_ports, clashes) || std::ranges::any_of(profile_.host_ports, leads_out))
        continue;
      profile_.published_ports.push_back(one);
      profile_.layout.optional_ports.push_back(one);
      files_.note("network.publish", yaml::scalar_at(one.text(), root_.place));
    }
  }

  Strings command(const yaml::Node& node) const {
    if (node.type == yaml::Node::Type::scalar)
      return trim(node.scalar).empty() ? Strings{} : Strings{"sh", "-c", text(node)};
    Strings words;
    for (const yaml::Node* item : node.items()) words.push_back(text(*item));
    return words;
  }

  void read_lifecycle() {
    for (const char* key : lifecycle_keys) {
      const yaml::Node& node = root_[key];
      SetupStep step;
      for (const yaml::Node& one : node.is_map() ? node.entries() : std::vector{node}) step.push_back(command(one));
      std::erase(step, Strings{});
      if (step.empty()) continue;
      profile_.setup.steps.push_back(std::move(step));
      profile_.setup.has_services = true;
      files_.note("setup.run", node);
    }
  }

  const yaml::Node& root_;
  const std::string& folder_;
  Profile& profile_;
  const std::string& workspace_;
  ComposeService main_;  // what the sandbox itself is made from
  std::string opened_folder_ = workspace_;
  Environment container_variables_;
};

}  // namespace

Strings find_devcontainer_files(const std::string& workspace) {
  for (const char* name : {".devcontainer/devcontainer.json", ".devcontainer.json"}) {
    if (std::string path = child_of(workspace, name); exists(path)) return {std::move(path)};
  }
  Strings found;
  const std::string folder = child_of(workspace, ".devcontainer");
  for (const std::string& name : list_folder(folder)) {
    if (std::string path = cat(folder, '/', name, "/devcontainer.json"); exists(path)) found.push_back(std::move(path));
  }
  return found;
}

void apply_devcontainer(const yaml::Node& document, const std::string& folder, ProjectFiles& files) {
  DevcontainerReader(document, folder, files).apply();
}

void apply_devcontainer(ProjectFiles& files) {
  const std::string& workspace = files.caller.workspace;
  const std::string place = files.profile.setting("devcontainer").place;
  std::string path = files.profile.devcontainer;
  if (path == "true") {
    const Strings found = find_devcontainer_files(workspace);
    if (found.empty())
      throw Error(cat(place, ": ", workspace, " has no .devcontainer/devcontainer.json or .devcontainer.json"),
                  "add one, or name another with 'devcontainer: PATH' in a profile");
    if (found.size() > 1)
      throw Error(cat(place, ": there are several: ", some_of(found)),
                  "name one with 'devcontainer: PATH' in a profile");
    path = found.front();
  } else if (is_folder(path)) {
    path = child_of(path, "devcontainer.json");
  }
  apply_devcontainer(yaml::parse_jsonc(files.read(path, place, Escalation::Kind::devcontainer), path), parent_of(path),
                     files);
}

}  // namespace keepup
