#include "rules/escalation.h"

namespace keepup {
namespace {

using Kind = Escalation::Kind;

bool stands_alone(Kind kind) {
  return contains(
      std::array{Kind::ssh_agent, Kind::caches, Kind::watch_writes, Kind::no_history, Kind::no_stage, Kind::bypass},
      kind);
}
bool is_about_a_crossing(Kind kind) {
  return kind == Kind::policy_default || kind == Kind::allow_rule || kind == Kind::ask_rule;
}

// Removes `word` and the colon after it. False, with `text` unchanged, when it does not start so.
bool take_word(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word) || !text.substr(word.size()).starts_with(':')) return false;
  text.remove_prefix(word.size() + 1);
  return true;
}

}  // namespace

std::string Escalation::text() const {
  if (stands_alone(kind)) return name_of(kind);
  return cat(name_of(kind), ':', about ? cat(key_of(*about), ':') : "", subject);
}

std::optional<Escalation> Escalation::parse(std::string_view text) {
  for (std::size_t index = 0; index < names_of(Kind{}).size(); ++index) {
    const auto kind = static_cast<Kind>(index);
    if (stands_alone(kind) ? text != name_of(kind) : !take_word(text, name_of(kind))) continue;
    if (!is_about_a_crossing(kind)) return Escalation{kind, std::string(stands_alone(kind) ? "" : text)};
    for (const CrossingKind about : all_kinds) {
      if (take_word(text, key_of(about))) return Escalation{kind, std::string(text), about};
    }
    break;
  }
  return std::nullopt;
}

Strings texts_of(const Escalations& escalations) {
  Strings texts;
  for (const Escalation& escalation : escalations) texts.push_back(escalation.text());
  return texts;
}

Crossing escalation_crossing(const Escalation& escalation) { return escalation_crossing(escalation.text()); }

}  // namespace keepup
