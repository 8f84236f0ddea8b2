#include "backend/context_sources.h"

#include "base/path.h"
#include "engine/buildkit.h"

namespace keepup {

std::optional<Strings> context_sources(std::string_view dockerfile) {
  // With this directive, lines are joined by another character.
  if (has_text(lower(dockerfile), "escape=")) return std::nullopt;
  Strings sources;
  for (const Strings& words : dockerfile_instructions(dockerfile)) {
    const std::string instruction = lower(words.front());
    const auto may_bind = [](const std::string& word) {
      return word.starts_with("--mount") && !has_text(word, "type=cache") && !has_text(word, "type=tmpfs");
    };
    if (instruction == "onbuild" || std::ranges::any_of(words, may_bind)) return std::nullopt;
    const auto is_from_a_stage = [](const std::string& word) { return word.starts_with("--from="); };
    if ((instruction != "copy" && instruction != "add") || std::ranges::any_of(words, is_from_a_stage)) continue;
    for (std::size_t i = 1; i + 1 < words.size(); ++i) {
      if (words[i].starts_with("--")) continue;
      if (words[i].find_first_of("$[\"'\\") != std::string::npos) return std::nullopt;
      sources.push_back(absolute_path(words[i], "/"));
    }
  }
  return contains(sources, "/") ? std::nullopt : std::optional(sources);
}

}  // namespace keepup
