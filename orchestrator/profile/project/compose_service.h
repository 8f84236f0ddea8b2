// Reads what a Compose file says of one service.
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

// Adds to what earlier files have said. Gives the names of the services that have to have exited before this one
// starts.
Strings read_compose_service(const yaml::Node& entry, const yaml::Node& document, const std::string& folder,
                             bool is_main, ProjectFiles& files, ComposeService& into);

}  // namespace keepup
