#include "network/logins/scrubber.h"

#include <cstring>

#include "digest/digest.h"
#include "engine/http.h"

namespace keepup {
namespace {

constexpr std::size_t gram_size = 4;

std::size_t gram_at(const char* bytes) {
  std::uint32_t gram = 0;
  std::memcpy(&gram, bytes, gram_size);
  return (gram * 0x9e3779b1U) >> 16U;
}

// The letters of base64 that depend on the secret alone, when `lead` other bytes of its group come before it.
std::string within_base64(const std::string& secret, std::size_t lead) {
  const std::size_t first = (lead * 8 + 5) / 6;
  return base64(std::string(lead, '\0') + secret).substr(first, (lead + secret.size()) * 8 / 6 - first);
}

std::string with_lower_case_escapes(std::string escaped) {
  for (std::size_t at = escaped.find('%'); at != std::string::npos; at = escaped.find('%', at + 1))
    escaped.replace(at, 3, lower(escaped.substr(at, 3)));
  return escaped;
}

}  // namespace

SecretSpellings::SecretSpellings(const Strings& secrets) {
  // Anything shorter turns up in other data by chance.
  constexpr std::size_t shortest_encoded = 6;
  for (const std::string& secret : secrets) {
    const std::string in_json = replace_all(replace_all(secret, "\\", "\\\\"), "\"", "\\\"");
    append_all(spellings_, {secret, in_json, replace_all(in_json, "/", "\\/"), replace_all(in_json, "+", "\\u002B")});
    for (const std::string& in_url : {url_escape(secret), replace_all(url_escape(secret), "%2F", "/")})
      append_all(spellings_, {in_url, with_lower_case_escapes(in_url)});
    for (std::size_t lead = 0; lead < 3 && secret.size() >= shortest_encoded; ++lead) {
      const std::string encoded = within_base64(secret, lead);
      append_all(spellings_, {encoded, replace_all(encoded, "/", "\\/")});
    }
  }
  std::erase(spellings_, "");
  drop_repeats(spellings_);
  std::ranges::sort(spellings_, std::greater{}, &std::string::size);
  if (spellings_.empty()) return;
  longest_ = spellings_.front().size();
  shortest_ = spellings_.back().size();
  for (const std::string& spelling : spellings_) {
    for (std::size_t at = 0; at + gram_size <= spelling.size(); ++at) grams_.set(gram_at(&spelling[at]));
  }
}

void SecretSpellings::mask_between(std::string& text, std::size_t from, std::size_t to) const {
  const std::string_view part = std::string_view(text).substr(from, to - from);
  for (const std::string& spelling : spellings_) {
    for (std::size_t at = part.find(spelling); at != std::string_view::npos; at = part.find(spelling, at + 1))
      std::fill_n(text.data() + from + at, spelling.size(), '*');
  }
}

void SecretSpellings::mask(std::string& text) const {
  if (shortest_ < 2 * gram_size) return mask_between(text, 0, text.size());
  // Any spelling covers one of the sampled grams, so most of a large download is never looked at.
  for (std::size_t at = 0; at + gram_size <= text.size(); at += shortest_ - gram_size + 1) {
    if (grams_[gram_at(text.data() + at)]) mask_between(text, at - std::min(at, longest_), at + longest_);
  }
}

bool SecretSpellings::starts_one(std::string_view text) const {
  return std::ranges::any_of(spellings_, [&](const std::string& spelling) { return spelling.starts_with(text); });
}

void Scrubber::feed(std::string& bytes) {
  bytes.insert(0, held_);
  secrets_->mask(bytes);
  // No secret holds a control character.
  std::size_t keep = 0;
  while (keep + 1 < secrets_->longest() && keep < bytes.size() &&
         static_cast<unsigned char>(bytes[bytes.size() - keep - 1]) >= ' ')
    ++keep;
  held_ = bytes.substr(bytes.size() - keep);
  bytes.resize(bytes.size() - keep);
}

std::string Scrubber::pause() {
  std::size_t free = 0;
  while (free < held_.size() && !secrets_->starts_one(std::string_view(held_).substr(free))) ++free;
  return std::exchange(held_, held_.substr(free)).substr(0, free);
}

}  // namespace keepup
