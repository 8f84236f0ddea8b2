#include "rules/protected_names.h"

#include <array>

#include "base/path.h"

namespace keepup {
namespace {

constexpr std::array protected_names{".git",    ".keepup",   ".gitmodules",   ".gitconfig",
                                     ".claude", ".codex",    ".agents",       ".mcp.json",
                                     ".vscode", ".idea",     ".husky",        ".devcontainer",
                                     ".envrc",  ".bashrc",   ".bash_profile", ".profile",
                                     ".zshrc",  ".zprofile", ".zshenv",       ".pre-commit-config.yaml"};

}  // namespace

Strings protected_by_name(const std::string& root) {
  Strings paths;
  for (const char* name : protected_names) paths.push_back(child_of(root, name));
  return paths;
}

std::string protected_part(std::string_view path) {
  for (std::size_t start = 0; start < path.size();) {
    const std::size_t end = std::min(path.find('/', start), path.size());
    if (contains(protected_names, path.substr(start, end - start))) return std::string(path.substr(0, end));
    start = end + 1;
  }
  return {};
}

}  // namespace keepup
