#include "engine/progress.h"

#include <utility>

#include "base/json.h"

namespace keepup {
namespace {

// What is worth showing. Each layer's running byte count is not.
std::string shown_text(const Json& message) {
  if (!message["stream"].is_null()) return std::string(trim(message["stream"].text()));
  if (!message["progressDetail"]["current"].is_null()) return {};
  const std::string& layer = message["id"].text();
  return layer.empty() ? message["status"].text() : cat(layer, ": ", message["status"].text());
}

}  // namespace

void ProgressReader::read_line(std::string_view line) {
  const Json message = Json::parse_or_null(line);
  if (message.is_null() && !trim(line).empty()) stray_ = line;
  const std::string& detail = message["errorDetail"]["message"].text();
  failure_ += cat(detail.empty() ? message["error"].text() : detail, message["message"].text());
  for (const std::string& shown : split(shown_text(message), '\n')) report_(shown);
}

bool ProgressReader::feed(std::string_view bytes) {
  for (std::size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    read_line(std::exchange(pending_, {}).append(bytes.substr(0, end)));
    bytes.remove_prefix(end + 1);
  }
  pending_.append(bytes);
  return pending_.size() < longest_line && failure_.size() < longest_line;
}

std::string ProgressReader::finish() {
  read_line(std::exchange(pending_, {}));
  return failure_;
}

}  // namespace keepup
