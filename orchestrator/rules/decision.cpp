#include "rules/decision.h"

#include "base/names.h"

namespace keepup {

std::string Decider::text() const { return cat(name_of(source), is_person() ? ":" : "", user); }

Decider Decider::parse(std::string_view text) {
  if (const auto source = find_name<DecidedBy>(text); source && !Decider(*source).is_person()) return *source;
  const std::size_t colon = text.find(':');
  const auto source = colon == std::string_view::npos ? std::nullopt : find_name<DecidedBy>(text.substr(0, colon));
  if (source && Decider(*source).is_person()) return {*source, std::string(text.substr(colon + 1))};
  return {DecidedBy::unknown, std::string(text)};
}

}  // namespace keepup
