#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "base/environment.h"
#include "yaml/node.h"

namespace keepup {

enum class Layer { built_in, system, user, project, flag };
constexpr std::array<std::string_view, 5> names_of(Layer /*tag*/) {
  return {"built-in", "system", "user", "project", "flag"};
}

// Who is asking, and from where.
struct Site {
  Environment environment;
  Folders folders;
  std::string folder;       // where the command starts
  std::string workspace;    // the enclosing git work tree, else `folder`
  std::string passed_over;  // a nearer work tree, which is not the workspace because a sandbox made it one

  // The folder of the system, user or project layer.
  std::string layer_folder(Layer layer) const;
  // True when the path is named through the workspace or leads into it, so that sandboxed code may have written it.
  bool in_workspace(const std::string& path) const;
};

Site locate_site(const std::string& folder, Environment environment);

// Where keepup keeps what belongs to one workspace.
std::string project_folder(const Folders& folders, const std::string& workspace);
std::string project_folder(const Site& site);
// While this file exists, the repository in `folder` does not make it a workspace. A sandbox could otherwise shed the
// project's policy with `git init`.
std::string planted_marker(const Folders& folders, const std::string& folder);

// A configuration file, read once: its digest is of the very bytes that were parsed.
struct Source {
  std::string path;
  Layer layer = Layer::built_in;  // `project` for any file in the workspace, however it was named
  std::string digest;
  std::shared_ptr<const yaml::Node> root;
};

Source parse_source(const std::string& path, Layer layer, std::string_view bytes);
std::optional<Source> read_source(const std::string& path, Layer layer, const Site& site);
const Source& built_in_source(const std::string& name);
// NAME.yaml or NAME.yml in a layer's folder.
std::optional<Source> read_layer_file(const std::string& name, Layer layer, const Site& site);

}  // namespace keepup
