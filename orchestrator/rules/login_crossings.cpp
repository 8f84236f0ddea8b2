#include "rules/login_crossings.h"

#include "rules/request_path.h"

namespace keepup {
namespace {

std::pair<Endpoint, std::string> parse_address(const std::string& text) {
  const auto [host, path] = split_address(text.substr(0, text.find('?')));
  const bool is_plain = text.starts_with("http://") && !contains(host, ':');
  return {parse_endpoint(is_plain ? cat(host, ":80") : host),
          normal_path(resolve_dot_segments(path.empty() ? "/" : path))};
}

}  // namespace

std::pair<std::string, std::string> split_address(std::string_view text) {
  for (const std::string_view scheme : {"https://", "http://"}) {
    if (text.starts_with(scheme)) text.remove_prefix(scheme.size());
  }
  const std::size_t slash = std::min(text.find('/'), text.size());
  return {std::string(text.substr(0, slash)), std::string(text.substr(slash))};
}

Crossing request_crossing(const std::string& method, const Endpoint& endpoint, const std::string& path, bool is_read) {
  return {.kind = CrossingKind::request,
          .target = cat(method, ' ', endpoint.text(), path),
          .tool = is_read || contains(std::array{"GET", "HEAD", "OPTIONS"}, method) ? reading_tool : sending_tool,
          .args = {method, path},
          .endpoint = endpoint,
          .path = path,
          .action = method};
}

Crossing push_crossing(const Endpoint& endpoint, const std::string& repository, const std::string& ref) {
  return {.kind = CrossingKind::push,
          .target = cat(endpoint.text(), repository, ' ', ref),
          .tool = "git push",
          .args = {ref},
          .endpoint = endpoint,
          .path = repository,
          .action = ref};
}

Crossing sign_crossing(const std::string& subject) {
  return {.kind = CrossingKind::sign, .target = subject, .tool = subject.starts_with("ssh ") ? "ssh" : "git"};
}

Crossing parse_login_crossing(CrossingKind kind, const std::string& text) {
  const Strings words = split(text, ' ');
  if (kind == CrossingKind::sign) {
    if (text != "commit" && text != "tag" && !(text.starts_with("ssh ") && contains(text, '@')))
      throw Error(cat("'", text, "' is nothing that is signed"), "write commit, tag or \"ssh USER@HOST\"");
    return sign_crossing(text);
  }
  if (kind == CrossingKind::push) {
    if (words.empty() || words.size() > 2 || !words.back().starts_with("refs/"))
      throw Error(cat("'", text, "' is not a push"), "write it like \"git.example.com/team/app.git refs/heads/main\"");
    if (words.size() == 1) return push_crossing({}, "", words[0]);
    const auto [endpoint, repository] = parse_address(words[0]);
    return push_crossing(endpoint, repository, words[1]);
  }
  if (words.size() != 2)
    throw Error(cat("'", text, "' is not a request"), "write it like \"POST api.example.com/issues\"");
  const auto [endpoint, path] = parse_address(words[1]);
  const std::string method = upper(words[0]);
  return request_crossing(method, endpoint, path, method == "POST" && path.ends_with("/git-upload-pack"));
}

std::string rule_subject_for(CrossingKind kind, const std::string& target) {
  return kind == CrossingKind::sign ? replace_all(replace_all(target, "*", "?"), unknown_host, "*")
                                    : replace_all(target, "*", "%2A");
}

}  // namespace keepup
