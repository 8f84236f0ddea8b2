#include "guest/resolver.h"

#include <optional>

#include "base/text.h"
#include "guest/netlink.h"

namespace keepup::guest {
namespace {

constexpr std::size_t header_size = 12;
constexpr std::uint32_t first_stand_in = own_address + 1;
enum class Code : char { found = 0, malformed = 1, failure = 2, no_such_name = 3 };

struct Question {
  std::string name;
  std::string_view bytes;
  bool wants_ipv4 = false;
};

std::optional<Question> parse_question(std::string_view query) {
  using namespace std::string_view_literals;
  if (query.substr(4, 2) != "\0\1"sv) return std::nullopt;
  Strings labels;
  std::size_t at = header_size;
  while (at < query.size() && query[at] != 0) {
    const auto length = static_cast<unsigned char>(query[at]);
    labels.push_back(lower(query.substr(at + 1, length)));
    at += 1U + length;
    if (length > 63 || at > header_size + 254 || contains(labels.back(), '.')) return std::nullopt;
  }
  if (at + 5 > query.size()) return std::nullopt;
  return Question{join(labels, "."), query.substr(header_size, at + 5 - header_size),
                  query.substr(at + 1, 4) == "\0\1\0\1"sv};
}

std::string reply(std::string_view query, std::string_view question, Code code, std::uint32_t address = 0) {
  using namespace std::string_view_literals;
  std::string out = cat(query.substr(0, 2), static_cast<char>(0x84 | (query[2] & 1)),
                        static_cast<char>(0x80 | static_cast<char>(code)), question.empty() ? "\0\0"sv : "\0\1"sv,
                        address == 0 ? "\0\0"sv : "\0\1"sv, "\0\0\0\0"sv, question);
  if (address == 0) return out;
  // A pointer to the question's name, type A, class IN, an hour to live, four bytes.
  out += "\xc0\x0c\0\1\0\1\0\0\x0e\x10\0\4"sv;
  for (const unsigned shift : {24U, 16U, 8U, 0U}) out += static_cast<char>(address >> shift);
  return out;
}

}  // namespace

std::string Resolver::answer(std::string_view query) {
  if (query.size() < header_size || (query[2] & 0xf8) != 0) return {};
  const auto question = parse_question(query);
  if (!question) return reply(query, "", Code::malformed);
  if (question->name.empty() || question->name.ends_with(".arpa"))
    return reply(query, question->bytes, Code::no_such_name);
  if (!question->wants_ipv4) return reply(query, question->bytes, Code::found);
  if (question->name.ends_with(".localhost")) return reply(query, question->bytes, Code::found, 0x7f000001);
  if (names_.size() == most_names && !addresses_.contains(question->name))
    return reply(query, question->bytes, Code::failure);
  const auto [entry, added] = addresses_.emplace(question->name, first_stand_in + names_.size());
  if (added) names_.push_back(&entry->first);
  return reply(query, question->bytes, Code::found, entry->second);
}

std::string Resolver::name_of(std::uint32_t address) const {
  if (address - first_stand_in < names_.size()) return *names_[address - first_stand_in];
  return cat(address >> 24U, '.', address >> 16U & 255U, '.', address >> 8U & 255U, '.', address & 255U);
}

}  // namespace keepup::guest
