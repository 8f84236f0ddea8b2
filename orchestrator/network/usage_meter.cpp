#include "network/usage_meter.h"

#include "base/json.h"

namespace keepup {
namespace {

// Inside a JSON string the quotes would be escaped, so a model's text cannot pass for this.
constexpr std::string_view usage_key = "\"usage\"";
constexpr std::size_t largest_usage = 8192;
constexpr std::int64_t most_tokens = 1'000'000'000'000;

// The length of the object that starts `text`; 0 while it is incomplete.
std::size_t object_length(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '{') ++depth;
    if (text[i] == '}' && --depth == 0) return i + 1;
  }
  return 0;
}

}  // namespace

void UsageMeter::feed(std::string_view bytes) {
  window_.append(bytes);
  for (std::size_t key = window_.find(usage_key); key != std::string::npos; key = window_.find(usage_key)) {
    window_.erase(0, key);
    const std::size_t value = window_.find_first_not_of(": \t\r\n", usage_key.size());
    const bool is_object = value == std::string::npos || window_[value] == '{';
    const std::size_t length =
        is_object && value != std::string::npos ? object_length(std::string_view(window_).substr(value)) : 0;
    if (is_object && length == 0 && window_.size() < largest_usage) return;
    if (length > 0) count(std::string_view(window_).substr(value, length));
    window_.erase(0, usage_key.size());
  }
  window_.erase(0, window_.size() - std::min(window_.size(), usage_key.size()));
}

void UsageMeter::count(std::string_view object) {
  const Json usage = Json::parse_or_null(object);
  const auto sum = [&](std::initializer_list<const char*> names) {
    std::int64_t total = 0;
    for (const char* name : names) total += std::clamp<std::int64_t>(usage[name].integer(), 0, most_tokens);
    return total;
  };
  input_ = std::max(input_,
                    sum({"input_tokens", "prompt_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"}));
  // Anthropic counts cached tokens beside the other input, and OpenAI as a part of it.
  cached_ =
      std::max({cached_, sum({"cache_read_input_tokens"}), usage["input_tokens_details"]["cached_tokens"].integer(),
                usage["prompt_tokens_details"]["cached_tokens"].integer()});
  output_ = std::max(output_, sum({"output_tokens", "completion_tokens"}));
  found_ = input_ + output_ > 0;
}

}  // namespace keepup
