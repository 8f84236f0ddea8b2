#include "network/logins/posted_reads.h"

#include <cctype>

#include "base/error.h"
#include "base/json.h"

namespace keepup {
namespace {

// Null for what is not JSON, or names a member twice.
Json unambiguous_json(std::string_view body) {
  try {
    return Json::parse(body, Json::Comments::refused, Json::Repeats::refused);
  } catch (const Error&) {
    return {};
  }
}

// Go's parser ignores the case of a name, so one that is not known could stand for one that is.
bool has_only(const Json& object, const Strings& names) {
  return object.is_object() &&
         std::ranges::all_of(object.members(), [&](const auto& member) { return contains(names, member.first); });
}

// Takes the comment or string at the start of `text`. False for one whose end GraphQL's parsers disagree about.
bool skip_literal(std::string_view& text) {
  const char end = text.front() == '#' ? '\n' : '"';
  if (text.starts_with(R"(""")")) return false;
  for (text.remove_prefix(1); !text.empty() && text.front() != end; text.remove_prefix(1)) {
    if (end == '"' && text.front() == '\\' && text.size() > 1) text.remove_prefix(1);
    if (text.front() < ' ' || text.front() > '~') return false;
  }
  if (text.empty()) return end == '\n';
  text.remove_prefix(1);
  return true;
}

// An operation that is not a query starts with one of two keywords, outside all brackets.
bool has_only_queries(std::string_view document) {
  const auto has_keyword = [](std::string_view text) {
    return has_text(lower(text), "mutation") || has_text(lower(text), "subscription");
  };
  if (!has_keyword(document)) return true;
  std::string outermost;
  for (int depth = 0; !document.empty();) {
    const char letter = document.front();
    if (letter == '#' || letter == '"') {
      if (!skip_literal(document)) return false;
      outermost += ' ';
      continue;
    }
    depth += letter == '{' || letter == '(' ? 1 : letter == '}' || letter == ')' ? -1 : 0;
    if (depth < 0) return false;
    outermost += depth == 0 && (std::isalpha(static_cast<unsigned char>(letter)) != 0) ? letter : ' ';
    document.remove_prefix(1);
  }
  return std::ranges::none_of(split(lower(outermost), ' '),
                              [](const std::string& word) { return word == "mutation" || word == "subscription"; });
}

Json::List graphql_requests(std::string_view body) {
  const Json parsed = unambiguous_json(body);
  return parsed.is_list() ? parsed.list() : Json::List(1, parsed);
}

}  // namespace

bool is_graphql_query(std::string_view body) {
  const Json::List requests = graphql_requests(body);
  return !requests.empty() && std::ranges::all_of(requests, [](const Json& request) {
    return has_only(request, {"query", "variables", "operationName"}) && request["query"].is_text() &&
           has_only_queries(request["query"].text());
  });
}

std::string graphql_summary(std::string_view body) {
  Strings words;
  for (const Json& request : graphql_requests(body))
    append_all(words, split(replace_each(request["query"].text(), "\r\n\t", ' '), ' '));
  return abridged(join(words, " "), 300);
}

bool is_lfs_download(std::string_view body) {
  const Json request = unambiguous_json(body);
  return has_only(request, {"operation", "transfers", "ref", "objects", "hash_algo"}) &&
         request["operation"].text() == "download";
}

bool is_lfs_lock_query(std::string_view body) { return has_only(unambiguous_json(body), {"ref", "cursor", "limit"}); }

bool is_read_as_json(const std::string& content_type, std::string_view body) {
  const std::string type = replace_all(replace_all(lower(content_type), " ", ""), ";charset=utf-8", "");
  // curl calls any body a form, and so may the server. With no separator, the form has one field, of no use.
  const bool may_be_form = type.empty() || type == "application/x-www-form-urlencoded";
  return type == "application/json" || type == "application/vnd.git-lfs+json" ||
         (may_be_form && body.find_first_of("&;") == std::string_view::npos);
}

}  // namespace keepup
