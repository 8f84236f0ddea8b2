#include "profile/dockerfile.h"

#include <array>

#include "base/path.h"

namespace keepup {
namespace {

std::optional<Strings> sources_of(const Instructions& instructions, std::string_view dockerfile) {
  // With this directive, lines are joined by another character.
  if (has_text(lower(dockerfile), "escape=")) return std::nullopt;
  Strings sources;
  for (const Strings& words : instructions) {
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

}  // namespace

Instructions dockerfile_instructions(std::string_view dockerfile) {
  std::string joined;
  for (const std::string& line : split(dockerfile, '\n')) {
    const std::string_view text = trim(line);
    if (text.starts_with('#')) continue;
    joined += text.ends_with('\\') ? cat(text.substr(0, text.size() - 1), ' ') : cat(text, '\n');
  }
  Instructions instructions;
  for (const std::string& line : split(replace_all(joined, "\t", " "), '\n')) instructions.push_back(split(line, ' '));
  std::erase(instructions, Strings{});
  return instructions;
}

std::optional<Strings> context_sources(std::string_view dockerfile) {
  return sources_of(dockerfile_instructions(dockerfile), dockerfile);
}

std::optional<Strings> executed_sources(std::string_view dockerfile) {
  Instructions instructions = dockerfile_instructions(dockerfile);
  while (!instructions.empty() && !contains(std::array{"run", "onbuild"}, lower(instructions.back().front())))
    instructions.pop_back();
  return sources_of(instructions, dockerfile);
}

}  // namespace keepup
