#include "profile/project/compose.h"

#include "base/files.h"
#include "base/path.h"
#include "profile/values.h"

namespace keepup {
namespace {

// False for one that is not started.
bool add_service(const ComposeServices& all, const std::string& name, ProjectFiles& files, Strings& seen) {
  Profile& profile = files.profile;
  const auto found = all.find(name);
  if (profile.services.contains(name) || found == all.end()) return true;
  if (contains(seen, name)) return false;
  seen.push_back(name);
  const ComposeService& one = found->second;
  if (one.error && !one.is_built) throw Error(*one.error);
  if (one.service.image.empty() || one.is_built) {
    files.leave_out(one.place, cat("the service '", name, "'"), "only a service with an image and no build is started");
    return false;
  }
  Service& service = profile.services[name] = one.service;
  for (const auto& [key, node] : one.written) files.note(cat("services.", name, '.', key), node);
  for (const auto& [place, what, why] : one.left_out) files.leave_out(place, what, why);
  std::erase_if(service.depends_on, [&](const std::string& other) {
    const bool is_idle = !all.contains(other) || all.at(other).is_in_a_profile;
    return (is_idle && contains(one.optional_dependencies, other)) || !add_service(all, other, files, seen);
  });
  return true;
}

}  // namespace

ComposeServices parse_compose(const std::vector<yaml::Node>& documents, const std::string& folder, ProjectFiles& files,
                              const std::string& main) {
  constexpr std::size_t most_described = 500;
  ComposeServices all;
  Strings awaited;
  for (const yaml::Node& document : documents) {
    if (!document["include"].is_empty())
      files.leave_out(document["include"].key_place, "include", "name each file under 'compose'");
    for (const yaml::Node& entry : document["services"].entries()) {
      ComposeService& one = all[yaml::key_of(entry).parse(service_name)];
      if (all.size() > most_described)
        throw Error(cat(entry.key_place, ": more than ", most_described, " services"), "use a smaller file");
      one.place = entry.key_place;
      append_all(awaited, read_compose_service(entry, document, folder, entry.key == main, files, one));
    }
  }
  for (const std::string& name : awaited) {
    if (all.contains(name)) all.at(name).service.runs_once = true;
  }
  return all;
}

ComposeServices read_compose(const Strings& paths, ProjectFiles& files, const std::string& main) {
  std::vector<yaml::Node> documents;
  for (const std::string& path : paths) {
    const std::string& place = files.profile.setting(main.empty() ? "compose" : "devcontainer").place;
    documents.push_back(yaml::parse(files.read(path, place, Escalation::Kind::compose), path));
  }
  ComposeServices all = parse_compose(documents, parent_of(paths.front()), files, main);
  if (all.empty()) throw Error(cat(paths.front(), " has no services"), "list them under 'services:'");
  return all;
}

void add_services(const ComposeServices& all, ProjectFiles& files, const std::optional<Strings>& wanted) {
  Strings seen;
  for (const auto& [name, one] : all) {
    if (wanted ? contains(*wanted, name) : !one.is_in_a_profile) add_service(all, name, files, seen);
  }
}

std::string find_compose_file(const std::string& folder) {
  for (const char* name : {"compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"}) {
    if (std::string path = child_of(folder, name); exists(path)) return path;
  }
  return {};
}

}  // namespace keepup
