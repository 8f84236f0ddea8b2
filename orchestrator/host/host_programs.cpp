#include "host/host_programs.h"

#include "base/path.h"

namespace keepup {
namespace {

// All that a shell might take for a word of `text`.
Strings possible_words(const std::string& text) { return split(replace_each(text, ":=\t\n'\"`<>;|&()", ' '), ' '); }

}  // namespace

HostPrograms::HostPrograms(const Caller& caller, const HostFacts& host)
    : home_(caller.folders.home), writable_(host.writable), environment_(caller.environment) {
  append_all(writable_, {caller.workspace, repository_of(caller.workspace), host.cache_folder});
  std::erase(writable_, "");
  Strings path = split(variable(environment_, "PATH"), ':');
  std::erase_if(path, [&](const std::string& folder) { return !folder.starts_with('/') || is_sandboxes(folder); });
  append_all(path, {"/usr/local/bin", "/usr/bin", "/bin"});
  std::erase_if(environment_, [&](const auto& entry) { return !sandboxes_path_in(entry.second).empty(); });
  environment_["PATH"] = join(path, ":");
  environment_["GIT_TERMINAL_PROMPT"] = "0";
  // Git then finds no repository, whose settings could name a helper.
  environment_["GIT_CEILING_DIRECTORIES"] = home_;
}

bool HostPrograms::is_sandboxes(const std::string& path) const {
  Strings places;
  try {
    places.push_back(follow_links(path, &places));
  } catch (const Error&) {
    // What cannot be looked at cannot be run either.
    places.push_back(path);
  }
  return std::ranges::any_of(places, [&](const std::string& place) {
    return std::ranges::any_of(writable_, [&](const std::string& root) { return is_within(place, root); });
  });
}

std::string HostPrograms::sandboxes_path_in(const std::string& text) const {
  const std::string spelled = replace_all(replace_all(text, "${HOME}/", "~/"), "$HOME/", "~/");
  Strings words = possible_words(spelled);
  words.push_back(spelled);
  for (const std::string& word : words) {
    if (contains(word, '/') && is_sandboxes(expand_path(word, home_, home_))) return word;
  }
  return {};
}

std::string HostPrograms::sandboxes_program_in(const std::string& text) const {
  for (const std::string& word : possible_words(text)) {
    std::string program = contains(word, '/') ? "" : find_program(word, environment_);
    if (!program.empty() && is_sandboxes(program)) return program;
  }
  return {};
}

Captured HostPrograms::run(Strings argv, const std::string& input, const StillWanted& is_wanted) const {
  const std::string name = argv.at(0);
  argv[0] = contains(name, '/') ? expand_path(name, home_, home_) : find_program(name, environment_);
  if (argv[0].empty()) throw Error(cat(name, " is not on PATH"), "install it, or give its full path");
  for (const std::string& word : argv) {
    std::string path = sandboxes_path_in(word);
    if (path.empty()) path = sandboxes_program_in(word);
    if (!path.empty())
      throw Error(cat(path, " lies where a sandbox can write, so it is not used outside one"),
                  "move it out of the project");
  }
  // Long enough for a person to type a passphrase or touch a key.
  return capture({.argv = argv,
                  .environment = environment_,
                  .folder = home_,
                  .input = input,
                  .timeout = std::chrono::minutes(2),
                  .is_wanted = is_wanted,
                  .most_output = std::size_t{1} << 20U});
}

std::string failure_of(const std::string& program, const Captured& result) {
  const Strings lines = split(result.err, '\n');
  return cat(program, " ended with status ", result.status, lines.empty() ? "" : ": ",
             lines.empty() ? "" : abridged(trim(lines.back()), 300));
}

}  // namespace keepup
