#include "rules/tool_effects.h"

#include "base/error.h"

namespace keepup {
namespace {

// These only change the agent's own state. A subagent's calls come to the hook one by one.
constexpr std::array bookkeeping_tools{"TodoWrite",  "TaskCreate", "TaskUpdate",      "TaskList",      "TaskGet",
                                       "Task",       "Agent",      "AskUserQuestion", "EnterPlanMode", "ExitPlanMode",
                                       "ToolSearch", "BashOutput", "TaskOutput",      "update_plan"};

// Codex ignores any white space, of any alphabet, around a patch's marker lines.
Strings patched_paths(const std::string& patch) {
  Strings paths;
  for (const std::string& line : split(patch, '\n')) {
    for (const std::string_view marker :
         {"*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "}) {
      const std::size_t at = line.find(marker);
      if (at == std::string::npos || line.starts_with('+') || line.starts_with('-')) continue;
      const std::string path(trim(line.substr(at + marker.size())));
      if (path.empty() || std::isgraph(static_cast<unsigned char>(path.back())) == 0) {
        throw Error(cat("the patch names '", path, "', whose end may or may not be white space"),
                    "change that file from the shell");
      }
      paths.push_back(path);
    }
  }
  if (paths.empty()) throw Error("the patch names no file");
  return paths;
}

}  // namespace

// Parsers disagree on where the host is in a URL with a user name or a backslash, so those are refused.
Endpoint endpoint_of_url(const std::string& url) {
  const bool plain = lower(url).starts_with("http://");
  const std::size_t start = url.find("://") + 3;
  const std::string authority =
      plain || lower(url).starts_with("https://") ? url.substr(start, url.find_first_of("/?#", start) - start) : "";
  if (authority.empty() || authority.find_first_of("@\\") != std::string::npos) {
    throw Error(cat("'", url, "' is not a plain http or https URL"), "write it like https://example.com/page");
  }
  return parse_endpoint(plain && !contains(authority, ':') ? cat(authority, ":80") : authority);
}

const Strings& writing_tools() {
  static const Strings tools{"Write", "Edit", "MultiEdit", "NotebookEdit", "apply_patch"};
  return tools;
}

std::optional<ToolEffects> effects_of(const std::string& tool, const ToolArguments& arguments) {
  const auto optional = [&](const char* name) { return arguments.contains(name) ? arguments.at(name) : ""; };
  const auto needed = [&](const char* name) {
    std::string value = optional(name);
    if (value.empty() || contains(value, '\0')) throw Error(cat("the ", tool, " call has no usable '", name, "'"));
    return value;
  };
  if (tool == "Bash") return ToolEffects{.script = needed("command")};
  if (tool == "apply_patch") return ToolEffects{.writes = patched_paths(needed("command"))};
  if (contains(writing_tools(), tool))
    return ToolEffects{.writes = {needed(tool == "NotebookEdit" ? "notebook_path" : "file_path")}};
  if (tool == "Read") return ToolEffects{.reads = {needed("file_path")}};
  if (tool == "view_image") return ToolEffects{.reads = {needed("path")}};
  if (tool == "WebFetch") return ToolEffects{.endpoint = endpoint_of_url(needed("url"))};
  const std::string pattern = tool == "Glob" ? optional("pattern") : "";
  if (pattern.starts_with('/') || pattern.starts_with('~') || has_text(pattern, "..")) return std::nullopt;
  if (tool == "Grep" || tool == "Glob")
    return ToolEffects{.reads = {optional("path").empty() ? "." : needed("path")}, .reads_beneath = tool == "Grep"};
  return contains(bookkeeping_tools, tool) ? std::optional(ToolEffects{}) : std::nullopt;
}

bool may_run_commands(const ToolArguments& arguments) {
  constexpr std::array names{"command", "commands", "commandline", "cmd", "argv", "script", "code", "shell"};
  return std::ranges::any_of(arguments, [&](const auto& argument) { return contains(names, folded(argument.first)); });
}

}  // namespace keepup
