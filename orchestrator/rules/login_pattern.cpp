#include "rules/login_pattern.h"

#include "base/path.h"
#include "rules/login_crossings.h"
#include "rules/request_path.h"

namespace keepup {
namespace {

// A space that only looks like one would leave a rule matching nothing.
Strings pattern_words(const std::string& text) {
  if (printable(text) != text || has_text(text, "\xc2\xa0"))
    throw Error(cat("'", text, "' has a character that is not what it looks like"), "type it again, with plain spaces");
  return split(text, ' ');
}

constexpr std::array http_methods{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY", "PURGE",
                                  // WebDAV's
                                  "PROPFIND", "PROPPATCH", "MKCOL", "COPY", "MOVE", "LOCK", "UNLOCK", "REPORT",
                                  "SEARCH", "MERGE", "CHECKOUT", "MKACTIVITY", "MKCALENDAR"};

std::string without_git_suffix(std::string repository) {
  if (repository.ends_with('/')) repository.pop_back();
  if (repository.ends_with(".git")) repository.erase(repository.rfind('.'));
  return repository;
}

}  // namespace

LoginPattern::LoginPattern(CrossingKind kind, const std::string& text) {
  if (kind == CrossingKind::request) read_request(text);
  if (kind == CrossingKind::push) read_push(text);
  if (kind == CrossingKind::sign) read_signature(text);
}

void LoginPattern::read_address(const std::string& text) {
  if (text.find_first_of("?#") != std::string::npos)
    throw Error(cat("'", text, "' has a query"), "rules see only the path; remove the rest");
  if (text.find_first_of("{}") != std::string::npos)
    throw Error(cat("'", text, "' has braces, which stand for nothing here"), "write * for any one segment");
  const auto [host, path] = split_address(text);
  if (host != "*" && host != "*:*") host_.emplace(host);
  if (path.empty()) return;
  const std::string normal = normal_path(resolve_dot_segments(path));
  const Strings lenient = lenient_readings(normal);
  paths_ = {normal, lenient[1], lenient[3]};
  // Without its suffix, `*.json` would be `*`.
  if (!has_text(normal, "*.")) append_all(paths_, {lenient[0], lenient[2]});
}

void LoginPattern::read_request(const std::string& text) {
  const Strings words = pattern_words(text);
  action_ = upper(words.empty() ? "" : words[0]);
  if (words.size() != 2 || (action_ != "*" && !contains(http_methods, action_)) || words[1].starts_with('/')) {
    throw Error(cat("'", text, "' is not a method and an address"),
                "write it like \"POST api.example.com/repos/*/pulls\", with * for any method");
  }
  read_address(words[1]);
}

void LoginPattern::read_push(const std::string& text) {
  const Strings words = pattern_words(text);
  action_ = words.empty() ? "" : words.back();
  if (words.size() > 2 || (!action_.starts_with("refs/") && !action_.starts_with('*'))) {
    throw Error(cat("'", text, "' does not end in a full ref"),
                cat("write it like refs/heads/", words.size() == 1 ? action_ : "main"));
  }
  if (words.size() == 2) read_address(without_git_suffix(words[0]));
}

void LoginPattern::read_signature(const std::string& text) {
  const Strings words = pattern_words(text);
  action_ = words.empty() ? "" : words[0];
  if (words.size() == 1 && contains(std::array{"commit", "tag", "ssh", "*"}, action_)) return;
  if (words.size() != 2 || action_ != "ssh" || contains(words[1], ':'))
    throw Error(cat("'", text, "' is nothing that is signed"), "write commit, tag or \"ssh USER@HOST\", with no port");
  const std::size_t at = words[1].rfind('@');
  if (at != std::string::npos) ssh_user_ = words[1].substr(0, at);
  ssh_host_ = lower(words[1].substr(at + 1));
}

bool LoginPattern::matches_place(const Crossing& crossing, bool restricts) const {
  if (host_ && !host_->matches(crossing.endpoint)) return false;
  if (!restricts) {
    const std::string path = crossing.kind == CrossingKind::push ? without_git_suffix(crossing.path) : crossing.path;
    return std::ranges::any_of(plain_readings(path),
                               [&](const auto& one) { return path_matches_whole(paths_[0], one); });
  }
  return path_matches_any(paths_, crossing.path) ||
         std::ranges::any_of(lenient_readings(crossing.path),
                             [&](const std::string& one) { return path_matches_any(paths_, one); });
}

bool LoginPattern::matches_signature(const std::string& subject, bool restricts) const {
  if (!subject.starts_with("ssh ")) return glob_match(action_, subject);
  // A user's name may hold an `@`, and a host's may not.
  const std::size_t at = subject.rfind('@');
  const std::string host = subject.substr(at + 1);
  // An unknown host could be any.
  const bool names_host = host == unknown_host ? restricts || ssh_host_ == "*" : glob_match(ssh_host_, lower(host));
  return glob_match(action_, "ssh") && glob_match(ssh_user_, subject.substr(4, at - 4)) && names_host;
}

bool LoginPattern::matches(const Crossing& crossing, Effect effect) const {
  const bool restricts = effect != Effect::allow;
  if (crossing.kind == CrossingKind::sign) return matches_signature(crossing.target, restricts);
  // A server's filesystem may ignore the case of a ref.
  const bool names_action =
      restricts ? glob_match(lower(action_), lower(crossing.action)) : glob_match(action_, crossing.action);
  return (names_action || (action_ == "GET" && crossing.action == "HEAD")) && matches_place(crossing, restricts);
}

}  // namespace keepup
