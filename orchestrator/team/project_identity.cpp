#include "team/project_identity.h"

#include "base/path.h"
#include "digest/digest.h"
#include "git/layout.h"
#include "git/objects.h"

namespace keepup {
namespace {

// Gives one form for the https and ssh addresses of a repository, with no credentials in it.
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

}  // namespace

Json project_identity(const Caller& caller) {
  const GitLayout git = git_layout(caller.workspace);
  const std::string origin = origin_url(git);
  return Json::object({{"first_commit", Json::or_null(first_commit(caller.workspace, git))},
                       {"home", home_of(origin.empty() ? caller.workspace : origin)}});
}

bool has_project_identity(const Caller& caller, const Json& identity) {
  const GitLayout git = git_layout(caller.workspace);
  const std::string first = identity["first_commit"].text().empty() ? "" : first_commit(caller.workspace, git);
  if (!first.empty()) return first == identity["first_commit"].text();
  const std::string origin = origin_url(git);
  return identity["home"].text() == home_of(caller.workspace) ||
         (!origin.empty() && identity["home"].text() == home_of(origin));
}

}  // namespace keepup
