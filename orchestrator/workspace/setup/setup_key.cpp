#include "workspace/setup/setup_key.h"

#include <sys/stat.h>

#include "base/file_memo.h"
#include "base/shell.h"
#include "digest/digest.h"
#include "host/cache_folder.h"
#include "host/deep_search.h"
#include "profile/commands.h"
#include "wire/codec.h"

namespace keepup {
namespace {

constexpr std::size_t most_inputs = 10'000;
constexpr std::size_t largest_input = std::size_t{256} << 20U;

// The files that a pattern names, and those in the folders that it names.
Strings files_of_input(const std::string& pattern, const Profile& profile) {
  const std::string start = fixed_part(pattern);
  if (!exists(start)) return {};
  if (!is_folder(start)) return start == pattern ? Strings{pattern} : Strings{};
  const auto depth = [](std::string_view path) { return std::ranges::count(path, '/'); };
  const auto judge = [&](const std::string& path, bool is_a_folder) {
    const bool matches = path_match(pattern, path);
    if (!is_a_folder) return matches ? Finding::match : Finding::nothing;
    const bool is_others = contains(profile.private_directories, path) ||
                           contains(std::array{".git", "node_modules", "__pycache__"}, base_name(path));
    return !is_others && (matches || has_text(pattern, "**") || depth(path) < depth(pattern)) ? Finding::folder
                                                                                              : Finding::nothing;
  };
  return search_folders(start,
                        {cat("the input ", pattern, " outside ", join(profile.private_directories, ", ")), judge});
}

std::string input_digest(const std::string& path) {
  static FileMemo<std::string> digests;
  const auto read = [&] { return is_folder(path) ? "" : sha256_hex(read_file(path, largest_input).value_or("")); };
  // Within one tick of the clock, a file can change again and keep its times.
  const bool is_fresh = now_ms() - file_info(path).value_or(FileInfo{}).changed_ns / 1'000'000 < 20;
  return is_fresh ? read() : digests.get(path, {path}, read);
}

// The host's toolchain has no id. The programs that the commands name stand for it, so that another version of one, as
// a version manager gives, means another set-up.
Strings named_programs(const SandboxPlan& plan) {
  Strings path = split(variable(plan.variables, "PATH"), ':');
  std::erase_if(path, [&](const std::string& entry) { return is_within(entry, plan.workspace); });
  Strings programs;
  for (const SimpleCommand& command :
       split_script(setup_line(plan.profile.setup.steps)).value_or(std::vector<SimpleCommand>{})) {
    const auto name = std::ranges::find_if_not(command.words, is_assignment);
    if (name == command.words.end() || contains(*name, '/')) continue;
    const std::string real = best_effort::real_path(find_program(*name, {{"PATH", join(path, ":")}})).value_or("");
    if (!is_within(real, plan.workspace)) add_unique(programs, real);
  }
  return programs;
}

// A part of the result may be in the project's cache. This changes when that is emptied.
std::uint64_t cache_generation(const SandboxPlan& plan) {
  make_kept_folder(plan.host.cache_folder, plan.host.user);
  const std::string mark = child_of(plan.host.cache_folder, ".keepup-setup");
  if (!best_effort::file_info(mark)) mkdir(mark.c_str(), 0700);
  return best_effort::file_info(mark).value_or(FileInfo{}).identity();
}

}  // namespace

SetupKey setup_key(const SandboxPlan& plan, const std::string& image_id) {
  const Profile& profile = plan.profile;
  if (profile.setup.steps.empty()) return {"none"};
  SetupKey result;
  wire::Encoder key;
  key.put(profile.setup.steps);
  key.put(plan.uses_host_image() ? named_programs(plan) : Strings{image_id});
  Strings folders = profile.private_directories;
  std::ranges::sort(folders);
  key.put(folders);
  // Earlier runs can write to a cache, so a set-up that had one must not serve a profile that has none.
  key.put(cat(plan.home.str(), '\n', plan.host.user.uid, '\n', int{profile.caches}, int{plan.fence.is_boundary()}));
  if (!plan.cache.empty()) key.put(cache_generation(plan));
  std::size_t count = 0;
  for (const std::string& pattern : profile.setup.inputs) {
    try {
      const Strings files = files_of_input(pattern, profile);
      if (files.empty()) result.unmatched_inputs.push_back(pattern);
      if ((count += files.size()) > most_inputs)
        throw Error(cat("the inputs are more than ", most_inputs, " files"), "name only the lock files and scripts");
      for (const std::string& file : files) key.put(Strings{file, input_digest(file)});
    } catch (const Error& error) {
      throw error.at(profile.setting("setup.inputs", pattern).place);
    }
  }
  result.digest = sha256_hex(key.take()).substr(0, 32);
  return result;
}

}  // namespace keepup
