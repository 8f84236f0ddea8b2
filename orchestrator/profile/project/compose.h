// Reads the services of Compose files.
#pragma once

#include "profile/project/project_files.h"

namespace keepup {

// One service, as all the files together describe it.
struct ComposeService {
  Service service;
  Strings optional_dependencies;
  std::string dockerfile;  // this and `build` are read only for the service that stands for the sandbox
  BuildOptions build;
  std::string workspace_target;  // where its volumes put the workspace, if they do
  bool is_in_a_profile = false;  // so Compose starts it only on request
  bool is_built = false;
  std::optional<Error> error;  // which matters only if it is started
  std::string place;
  std::vector<std::pair<std::string, yaml::Node>> written;  // each setting, under its key in a profile
  // What it asks for and does not get, which matters only if it is started.
  struct LeftOut {
    std::string place;
    std::string what;
    std::string why;
  };
  std::vector<LeftOut> left_out;
};
using ComposeServices = std::map<std::string, ComposeService>;

// Later files override earlier ones, and paths start at the first one's folder. `main` is the service that stands for
// the sandbox itself, if any does.
ComposeServices read_compose(const Strings& paths, ProjectFiles& files, const std::string& main = {});
ComposeServices parse_compose(const std::vector<yaml::Node>& documents, const std::string& folder, ProjectFiles& files,
                              const std::string& main = {});

// Adds the `wanted` ones, or else all that are in no profile of Compose's, with those that they depend on. A service of
// the profile's own takes the place of one with its name.
void add_services(const ComposeServices& all, ProjectFiles& files, const std::optional<Strings>& wanted = {});

// The usual file in that folder; empty if there is none.
std::string find_compose_file(const std::string& folder);

}  // namespace keepup
