#include "base/error.h"

#include <cerrno>
#include <system_error>

#include "base/text.h"

namespace keepup {

Error::Error(const std::string& message, std::string hint) : std::runtime_error(message), hint_(std::move(hint)) {}

Error Error::at(const std::string& place) const { return Error(cat(place, ": ", what()), hint_); }

std::string errno_text(int number) { return std::generic_category().message(number); }

Error system_error(const std::string& what, std::string hint) {
  return Error(cat(what, ": ", errno_text(errno)), std::move(hint));
}

std::string render_error(const std::exception& error) {
  std::string text = cat("keepup: error: ", printable(error.what()), "\n");
  const auto* own = dynamic_cast<const Error*>(&error);
  if (own != nullptr && !own->hint().empty()) text += cat("  hint: ", printable(own->hint()), "\n");
  return text;
}

}  // namespace keepup
