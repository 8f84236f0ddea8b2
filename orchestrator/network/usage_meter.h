// Counts the tokens in an API's reply as it streams by. A reply may be cut into pieces anywhere.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace keepup {

// Finds Anthropic- and OpenAI-style `usage` objects in JSON or in an event stream.
class UsageMeter {
 public:
  void feed(std::string_view bytes);

  bool found() const { return found_; }
  // A stream repeats running totals, so these are the largest seen.
  std::int64_t input_tokens() const { return input_; }
  // How many of the input tokens were read from the upstream's cache.
  std::int64_t cached_tokens() const { return std::min(cached_, input_); }
  std::int64_t output_tokens() const { return output_; }

 private:
  void count(std::string_view object);

  std::string window_;
  bool found_ = false;
  std::int64_t input_ = 0;
  std::int64_t cached_ = 0;
  std::int64_t output_ = 0;
};

}  // namespace keepup
