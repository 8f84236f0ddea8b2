#include "digest/state_names.h"

#include "base/path.h"
#include "digest/digest.h"

namespace keepup {

std::string project_folder(const Folders& folders, const std::string& workspace) {
  return cat(folders.state, "/projects/", sha256_hex(workspace).substr(0, 24));
}

std::string project_folder(const Caller& caller) { return project_folder(caller.folders, caller.workspace); }

std::string planted_marker(const Folders& folders, const std::string& folder) {
  return child_of(project_folder(folders, folder), "made-by-a-sandbox");
}

std::string agents_folder(const Folders& folders, const std::string& workspace) {
  return child_of(project_folder(folders, workspace), "agents");
}

std::string kept_agent_folder(const std::string& agent_folder, const std::string& path) {
  return cat(agent_folder, "/home/", replace_all(path, "/", "+"));
}

std::string setups_folder(const Folders& folders, const std::string& workspace) {
  return child_of(project_folder(folders, workspace), "setups");
}

std::string kept_directory(const std::string& kept, const std::string& workspace, const std::string& directory) {
  return child_of(kept, sha256_hex(relative_to(directory, workspace)).substr(0, 16));
}

std::string kept_home_folder(const std::string& kept) { return child_of(kept, "home"); }

std::string service_logs_folder(const Folders& folders, const std::string& workspace) {
  return child_of(project_folder(folders, workspace), "service-logs");
}

std::string history_folder(const Folders& folders, const std::string& workspace) {
  return child_of(project_folder(folders, workspace), "history");
}

std::string stage_folder(const std::string& history, std::int64_t number) { return cat(history, "/stages/", number); }
std::string staged_tree(const std::string& stage) { return child_of(stage, "tree"); }
std::string staged_git(const std::string& stage) { return child_of(stage, "git"); }

Environment ci_job_variables(const Environment& environment) {
  Environment found;
  for (const char* name : {"RUNNER_TRACKING_ID", "GITHUB_RUN_ID", "GITHUB_JOB", "CI_JOB_ID", "BUILDKITE_JOB_ID",
                           "CIRCLE_WORKFLOW_JOB_ID", "BUILD_TAG"}) {
    if (!variable(environment, name).empty()) found[name] = environment.at(name);
  }
  return found;
}

std::string ci_job(const Environment& environment) {
  const Strings entries = to_entries(ci_job_variables(environment));
  return entries.empty() ? "" : sha256_hex(join(entries, "\n")).substr(0, 12);
}

}  // namespace keepup
