#include "gate/redactor.h"

#include <mutex>

#include "base/json.h"
#include "base/path.h"
#include "base/random.h"
#include "digest/digest.h"
#include "plan/variables.h"

namespace keepup {
namespace {

// Shorter values turn up in ordinary text by chance, and replacing them there would wreck the log.
constexpr std::size_t shortest_passed = 8;
constexpr std::size_t shortest_named = 5;
// Limits on the secrets kept for all the commands of one named sandbox. Beyond either, the longest unused are
// forgotten.
constexpr std::size_t most_secrets = 4096;
constexpr std::size_t most_secret_bytes = std::size_t{4} << 20U;

// What looks like a password may be commands: `https://u:;touch${IFS}x;@h`. Under the plain marker they would go
// unseen, and one answer would cover them all. The salt keeps a real password from being guessed from its digest.
std::string password_marker(const std::string& password) {
  if (password.find_first_of(";&|`$(){}<>'\"\\\n\t") == std::string::npos) return "[secret]";
  constexpr std::size_t digits = 16;
  static const std::string salt = random_hex(digits);
  return cat("[secret with shell syntax ", sha256_hex(cat(salt, password)).substr(0, digits), ']');
}

std::string without_url_passwords(std::string text) {
  for (std::size_t start = text.find("://"); start != std::string::npos; start = text.find("://", start + 1)) {
    const std::size_t colon = text.find_first_of(":/@ ", start + 3);
    const std::size_t at = text.find_first_of("/@ ", colon);
    if (at != std::string::npos && text[colon] == ':' && text[at] == '@' && text.compare(colon, 8, ":[secret") != 0) {
      text.replace(colon + 1, at - colon - 1, password_marker(text.substr(colon + 1, at - colon - 1)));
    }
  }
  return text;
}

// A program may itself have put the value in a script, a JSON text or a host name, or used one line of it.
Strings spellings_of(const std::string& value) {
  const auto unquoted = [](const std::string& json) { return json.substr(1, json.size() - 2); };
  Strings spellings{value,
                    replace_all(value, "'", "'\\''"),
                    replace_all(value, "'", "'\"'\"'"),
                    printable(value),
                    printable(replace_all(replace_all(value, "\\", "\\\\"), "'", "\\'")),
                    unquoted(Json(value).dump()),
                    unquoted(Json(value).dump_ascii()),
                    lower(value)};
  // Left unquoted in a script, it also falls apart at the shell's operators.
  const std::string commands = replace_each(value, "|;&<>()", '\n');
  for (const std::string& line : split(cat(value, '\n', commands), '\n')) {
    if (trim(line).size() >= shortest_passed) spellings.emplace_back(trim(line));
  }
  drop_repeats(spellings);
  return spellings;
}

Strings words_of(const std::string& value) { return split(replace_each(value, "\n\t", ' '), ' '); }

bool is_quoting(char letter) { return letter == '\\' || letter == '\'' || letter == '"'; }

std::string without_quoting(std::string text) {
  std::erase_if(text, is_quoting);
  return text;
}

// Replaces `bare` wherever only quotes and backslashes come between its letters, as after `printf %q`.
std::string replace_quoted(const std::string& text, const std::string& bare, const std::string& marker) {
  std::vector<std::size_t> places;  // of each letter that is left
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!is_quoting(text[i])) places.push_back(i);
  }
  const std::string letters = without_quoting(text);
  std::string result;
  std::size_t copied = 0;
  for (std::size_t at = letters.find(bare); at != std::string::npos; at = letters.find(bare, at + bare.size())) {
    result += cat(text.substr(copied, places[at] - copied), marker);
    copied = places[at + bare.size() - 1] + 1;
  }
  return result + text.substr(copied);
}

// `pieces` are a secret's words. Its first may end a longer word, and its last begin one.
void replace_run(Strings& words, const Strings& pieces, const std::string& marker) {
  for (std::size_t first = 0, last = pieces.size() - 1; last < words.size(); ++first, ++last) {
    const auto inner = words.begin() + static_cast<std::ptrdiff_t>(first + 1);
    if (!words[first].ends_with(pieces.front()) || !words[last].starts_with(pieces.back()) ||
        !std::equal(pieces.begin() + 1, pieces.end() - 1, inner))
      continue;
    words[first].replace(words[first].size() - pieces.front().size(), std::string::npos, marker);
    std::fill_n(inner, pieces.size() - 2, marker);
    words[last].replace(0, pieces.back().size(), marker);
  }
}

}  // namespace

bool is_named_like_secret(const std::string& name) {
  constexpr std::array endings{"token", "secret", "password", "passwd", "key", "credential", "credentials"};
  const std::string folded = lower(name);
  return has_text(folded, "secret_") ||
         std::ranges::any_of(endings, [&](const char* ending) { return folded.ends_with(ending); });
}

struct Redactor::Secrets {
  struct LongestFirst {
    bool operator()(const std::string& one, const std::string& other) const {
      return one.size() != other.size() ? one.size() > other.size() : one < other;
    }
  };
  struct Entry {
    std::string marker;
    std::string bare;  // the spelling without quotes and backslashes
    bool in_any_quoting = false;
    std::uint64_t merge = 0;  // the number of the last merge that brought it
  };

  std::mutex mutex;
  std::map<std::string, Entry, LongestFirst> by_spelling;
  std::uint64_t merges = 0;

  void forget_oldest() {
    for (;;) {
      std::size_t bytes = 0;
      std::uint64_t oldest = merges;
      for (const auto& [spelling, entry] : by_spelling) {
        bytes += spelling.size() + entry.bare.size();
        oldest = std::min(oldest, entry.merge);
      }
      if (oldest == merges || (bytes <= most_secret_bytes && by_spelling.size() <= most_secrets)) return;
      std::erase_if(by_spelling, [&](const auto& one) { return one.second.merge == oldest; });
    }
  }
};

Redactor::Redactor() : secrets_(std::make_shared<Secrets>()) {}

void Redactor::add(const std::string& name, const std::string& value, std::size_t shortest) {
  if (value.size() < shortest) return;
  Strings spellings = spellings_of(value);
  std::ranges::sort(spellings, {}, &std::string::size);
  std::set<std::string> seen;
  for (const std::string& spelling : spellings) {
    const std::string bare = without_quoting(spelling);
    // The shortest is tried last, when exact matches have taken their own quotes with them.
    const bool in_any_quoting = bare.size() >= shortest_passed && seen.insert(bare).second;
    secrets_->by_spelling.try_emplace(spelling, Secrets::Entry{cat("[secret:", name, ']'), bare, in_any_quoting});
  }
}

void Redactor::learn(const std::string& name, const std::string& secret) const {
  Redactor one;
  one.add(name, secret, 1);
  merge(one);
}

Redactor::Redactor(const Profile& profile, const Environment& caller) : Redactor() {
  std::set<std::string> set_by_flag;
  for (const Setting& setting : profile.settings) {
    if (setting.layer == Layer::flag && setting.key.starts_with("env.set.")) set_by_flag.insert(setting.path.back());
  }
  for (const auto& route : profile.routes) add(route.second.secret, variable(caller, route.second.secret), 1);
  for (const auto& entry : profile.credentials) {
    for (const std::string& name : entry.second.from.variables) add(name, variable(caller, name), 1);
  }
  for (const auto& [name, value] : passed_variables(profile, caller)) {
    const bool written_in_file = profile.variables.contains(name) && !set_by_flag.contains(name);
    if (is_named_like_secret(name)) add(name, value, shortest_named);
    if (!written_in_file && !value.starts_with('/')) add(name, value, shortest_passed);
  }
  for (const auto& [name, value] : profile.borrowed_variables) {
    if (!value.starts_with('/')) add(name, value, is_named_like_secret(name) ? shortest_named : shortest_passed);
  }
  for (const auto& [name, value] : caller) {
    if (is_named_like_secret(name) && !value.starts_with('/')) add(name, value, shortest_passed);
  }
}

void Redactor::merge(const Redactor& other) const {
  if (other.secrets_ == secrets_) return;
  const std::scoped_lock lock(secrets_->mutex, other.secrets_->mutex);
  ++secrets_->merges;
  for (const auto& secret : other.secrets_->by_spelling)
    secrets_->by_spelling.insert(secret).first->second.merge = secrets_->merges;
  secrets_->forget_oldest();
}

std::string Redactor::operator()(std::string text) const {
  const std::lock_guard lock(secrets_->mutex);
  const std::string letters = without_quoting(text);
  for (const auto& [spelling, entry] : secrets_->by_spelling) {
    if (!has_text(letters, entry.bare)) continue;
    text = replace_all(std::move(text), spelling, entry.marker);
    if (entry.in_any_quoting) text = replace_quoted(text, entry.bare, entry.marker);
  }
  return without_url_passwords(std::move(text));
}

Strings Redactor::operator()(Strings words) const {
  if (words.size() > 1) {
    const std::lock_guard lock(secrets_->mutex);
    for (const auto& [spelling, entry] : secrets_->by_spelling) {
      if (spelling.find_first_of(" \t\n") == std::string::npos) continue;
      if (const Strings pieces = words_of(spelling); pieces.size() > 1) replace_run(words, pieces, entry.marker);
    }
  }
  for (std::string& word : words) word = (*this)(std::move(word));
  return words;
}

std::string Redactor::line(const Strings& words) const {
  Strings shown = (*this)(words);
  for (std::size_t i = 0; i < words.size(); ++i) {
    // Only a word that needed quotes before gets them. Saved answers are kept under this text, so it may not change.
    if (shell_quote(words[i]) != words[i]) shown[i] = shell_quote(shown[i]);
  }
  return join(shown, " ");
}

Crossing Redactor::operator()(const Crossing& crossing) const {
  const std::string head = crossing.target.substr(0, crossing.target.size() - shell_line(crossing.quoted).size());
  Crossing shown{.kind = crossing.kind,
                 .target = cat((*this)(head), line(crossing.quoted)),
                 .tool = (*this)(crossing.tool),
                 .args = (*this)(crossing.args)};
  if (crossing.kind == CrossingKind::command && !crossing.quoted.empty()) {
    const Strings words = (*this)(crossing.quoted);
    shown.tool = base_name(words.front());
    shown.args.assign(words.begin() + 1, words.end());
  }
  return shown;
}

}  // namespace keepup
