#include "git/run_git.h"

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/random.h"
#include "base/scope_exit.h"
#include "git/config.h"
#include "git/layout.h"

namespace keepup {

std::optional<Captured> run_git(Strings arguments, Environment environment, const std::string& folder,
                                const std::string& input) {
  const std::string git = find_system_program("git");
  if (git.empty()) return std::nullopt;
  environment["GIT_ALLOW_PROTOCOL"] = "none";
  environment["GIT_NO_REPLACE_OBJECTS"] = "1";
  arguments.insert(arguments.begin(), {git, "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"});
  return capture({.argv = arguments, .environment = environment, .folder = folder, .input = input});
}

// A git before 2.45 refuses a repository whose refs are in a reftable, though it can read the index and the objects.
// The user may have a newer one than the system, so such a repository is then shown to git without its refs.
std::optional<Captured> run_git_in(const std::string& work_tree, const std::string& git_folder,
                                   const Strings& arguments, const std::string& input, Environment environment) {
  environment.insert({{"GIT_DIR", git_folder}, {"GIT_WORK_TREE", work_tree}});
  auto result = run_git(arguments, environment, work_tree, input);
  if (!result || result->status == 0 || !has_text(result->err, "refstorage")) return result;
  const std::string common = common_folder_of(git_folder);
  const std::string plain = cat("/tmp/keepup-git-", random_hex(8));
  const ScopeExit remove([&] { remove_tree(plain); });
  make_folders(child_of(plain, "refs"), 0700);
  const bool is_sha256 =
      git_setting(read_file(child_of(common, "config")).value_or(""), "extensions.objectformat") == "sha256";
  if (is_sha256)
    write_file(child_of(plain, "config"), "[core]\nrepositoryformatversion=1\n[extensions]\nobjectformat=sha256\n",
               0600);
  environment.insert({{"GIT_COMMON_DIR", plain}, {"GIT_OBJECT_DIRECTORY", child_of(common, "objects")}});
  return run_git(arguments, environment, work_tree, input);
}

std::string output_or_nothing(std::optional<Captured> result) {
  return result && result->status == 0 ? std::move(result->out) : "";
}

std::string output_about(const std::string& file, std::optional<Captured> result) {
  if (!result || result->status == 0) return output_or_nothing(std::move(result));
  const std::string_view said = trim(result->err);
  throw Error(cat("git cannot read ", file, ": ", said.empty() ? "it gave no answer" : said.substr(0, said.find('\n'))),
              "repair or remove the file");
}

}  // namespace keepup
