#include "gate/secrets.h"

#include "plan/variables.h"

namespace keepup {
namespace {

// Shorter values turn up in ordinary text by chance, and replacing them there would wreck the log.
constexpr std::size_t shortest_passed = 8;
constexpr std::size_t shortest_named = 5;

bool is_named_like_secret(const std::string& name) {
  constexpr std::array endings{"token", "secret", "password", "passwd", "key", "credential", "credentials"};
  const std::string folded = lower(name);
  return has_text(folded, "secret_") ||
         std::ranges::any_of(endings, [&](const char* ending) { return folded.ends_with(ending); });
}

std::string without_url_passwords(std::string text) {
  for (std::size_t start = text.find("://"); start != std::string::npos; start = text.find("://", start + 1)) {
    const std::size_t colon = text.find_first_of(":/@ ", start + 3);
    const std::size_t at = text.find_first_of("/@ ", colon);
    if (at != std::string::npos && text[colon] == ':' && text[at] == '@' && text.compare(colon, 8, ":[secret") != 0) {
      text.replace(colon + 1, at - colon - 1, "[secret]");
    }
  }
  return text;
}

}  // namespace

Redactor::Redactor(const Profile& profile, const Environment& caller) {
  const auto add = [&](const std::string& name, const std::string& value, std::size_t shortest) {
    if (value.size() < shortest) return;
    add_unique(secrets_, {value, name});
    // Inside a quoted target, a quote in the value is spelled differently.
    add_unique(secrets_, {replace_all(value, "'", "'\\''"), name});
  };
  for (const auto& route : profile.routes) add(route.second.secret, variable(caller, route.second.secret), 1);
  for (const auto& [name, value] : passed_variables(profile, caller)) {
    const bool written_in_file =
        profile.variables.contains(name) && profile.setting(cat("env.set.", name)).layer != Layer::flag;
    if (is_named_like_secret(name)) add(name, value, shortest_named);
    if (!written_in_file && !value.starts_with('/')) add(name, value, shortest_passed);
  }
  for (const auto& [name, value] : caller) {
    if (is_named_like_secret(name) && !value.starts_with('/')) add(name, value, shortest_passed);
  }
  merge({});
}

void Redactor::merge(const Redactor& other) {
  for (const auto& secret : other.secrets_) add_unique(secrets_, secret);
  std::ranges::stable_sort(secrets_, std::greater{}, [](const auto& secret) { return secret.first.size(); });
}

std::string Redactor::operator()(std::string text) const {
  for (const auto& [value, name] : secrets_) {
    if (has_text(text, value)) text = replace_all(std::move(text), value, cat("[secret:", name, ']'));
  }
  return without_url_passwords(std::move(text));
}

Strings Redactor::operator()(Strings texts) const {
  for (std::string& text : texts) text = (*this)(std::move(text));
  return texts;
}

}  // namespace keepup
