// Follows an engine's pull, import or build as it goes.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace keepup {

// Reads the reply to a pull, import or build: one JSON object a line, cut into pieces anywhere. These calls report
// failure in the body, under status 200.
class ProgressReader {
 public:
  static constexpr std::size_t longest_line = std::size_t{1} << 20U;

  explicit ProgressReader(std::function<void(const std::string&)> report) : report_(std::move(report)) {}

  // False once a line, or the failures together, are over the limit.
  bool feed(std::string_view bytes);
  // Takes a last line that has no line end. Gives what the engine said went wrong; empty if it said nothing.
  std::string finish();
  // The last line that was not JSON.
  const std::string& stray_text() const { return stray_; }

 private:
  void read_line(std::string_view line);

  std::function<void(const std::string&)> report_;
  std::string pending_;
  std::string failure_;
  std::string stray_;
};

}  // namespace keepup
