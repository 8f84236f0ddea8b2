#include "profile/team/project_mark.h"

#include "base/digest.h"
#include "base/files.h"
#include "base/path.h"
#include "profile/host/git.h"
#include "rules/git_files.h"

namespace keepup {
namespace {

// The same for the https and ssh addresses of a repository, and with no credentials in it.
std::string plain_address(std::string url) {
  const std::size_t scheme = url.find("://");
  if (scheme != std::string::npos) url.erase(0, scheme + 3);
  if (const std::size_t at = url.rfind('@', url.find('/')); at != std::string::npos) url.erase(0, at + 1);
  if (const std::size_t colon = url.find(':'); colon < url.find('/')) {
    url = cat(url.substr(0, colon), '/',
              url.substr(scheme == std::string::npos ? colon + 1 : std::min(url.find('/'), url.size())));
  }
  url = absolute_path(url.starts_with('/') ? url : lower(url), "/");
  return url.ends_with(".git") ? absolute_path(url.substr(0, url.size() - 4), "/") : url;
}

std::string home_of(const std::string& address) { return sha256_hex(plain_address(address)); }

std::string origin_of(const GitLayout& git) {
  return git.common.empty() ? ""
                            : git_setting(read_file(child_of(git.common, "config")).value_or(""), "remote.origin.url");
}

}  // namespace

Json project_mark(const Site& site) {
  const GitLayout git = git_layout(site.workspace);
  const std::string origin = origin_of(git);
  return Json::object({{"first_commit", Json::or_null(first_commit(site.workspace, git))},
                       {"home", home_of(origin.empty() ? site.workspace : origin)}});
}

bool has_project_mark(const Site& site, const Json& mark) {
  const GitLayout git = git_layout(site.workspace);
  const std::string first = mark["first_commit"].text().empty() ? "" : first_commit(site.workspace, git);
  if (!first.empty()) return first == mark["first_commit"].text();
  const std::string origin = origin_of(git);
  return mark["home"].text() == home_of(site.workspace) || (!origin.empty() && mark["home"].text() == home_of(origin));
}

}  // namespace keepup
