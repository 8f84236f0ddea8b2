// Finds the workspace, and reads the configuration files of each layer.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "base/caller.h"
#include "base/environment.h"
#include "yaml/node.h"

namespace keepup {

enum class Layer { built_in, system, user, project, flag };
constexpr std::array<std::string_view, 5> names_of(Layer /*tag*/) {
  return {"built-in", "system", "user", "project", "flag"};
}

// The folder of the system, user or project layer.
std::string layer_folder(const Caller& caller, Layer layer);

// The caller's variables that name the authorities by which the daemon verifies servers. The first that is set counts.
inline constexpr std::array trusted_roots_variables{"SSL_CERT_FILE", "CURL_CA_BUNDLE"};

// Finds the workspace that `folder` belongs to. Throws when the folder does not exist.
Caller locate_caller(const std::string& folder, Environment environment);

// True when a symlink on the way to `path` lies in the workspace, in its repository's main work tree or in one of
// `writable`, where a sandbox could have made it.
bool passes_writable_link(const std::string& path, Strings writable, const Caller& caller);

// A configuration file, read once: its digest is of the very bytes that were parsed.
struct Source {
  std::string path;
  Layer layer = Layer::built_in;  // `project` for any file in the workspace, however it was named
  std::string digest;
  std::shared_ptr<const yaml::Node> root;
};

Source parse_source(const std::string& path, Layer layer, std::string_view bytes);
std::optional<Source> read_source(const std::string& path, Layer layer, const Caller& caller);
const Source& built_in_source(const std::string& name);
// NAME.yaml or NAME.yml in a layer's folder.
std::optional<Source> read_layer_file(const std::string& name, Layer layer, const Caller& caller);

}  // namespace keepup
