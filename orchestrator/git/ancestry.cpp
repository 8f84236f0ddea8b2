#include "git/ancestry.h"

#include "base/files.h"
#include "base/path.h"
#include "base/random.h"
#include "base/scope_exit.h"
#include "digest/digest.h"
#include "git/run_git.h"

namespace keepup {
namespace {

// The parents of each commit in the output of `git cat-file --batch`, under the id that its content really has.
std::multimap<std::string, std::string> parents_by_hash(std::string_view batch, bool is_sha256) {
  std::multimap<std::string, std::string> parents;
  for (std::size_t end = batch.find('\n'); end != std::string_view::npos; end = batch.find('\n')) {
    const std::size_t space = batch.rfind(' ', end);
    const auto size = static_cast<std::size_t>(parse_integer(batch.substr(space + 1, end - space - 1)).value_or(0));
    const std::string_view content = batch.substr(end + 1, size);
    const BlobId sha1 = blob_id(content, "commit");
    const std::string id =
        is_sha256 ? sha256_hex(cat("commit ", size, '\0', content)) : to_hex({sha1.data(), sha1.size()});
    const Strings lines = split(content.substr(0, content.find("\n\n")), '\n');
    for (std::size_t i = 1; i < lines.size() && lines[i].starts_with("parent "); ++i)
      parents.emplace(id, lines[i].substr(7));
    batch.remove_prefix(std::min(batch.size(), end + size + 2));
  }
  return parents;
}

bool leads_to(const std::multimap<std::string, std::string>& parents, const std::string& newer,
              const std::string& older) {
  std::set<std::string> seen{newer};
  for (Strings open{newer}; !open.empty();) {
    const auto [first, last] = parents.equal_range(open.back());
    open.pop_back();
    for (auto parent = first; parent != last; ++parent) {
      if (seen.insert(parent->second).second) open.push_back(parent->second);
    }
  }
  return seen.contains(older);
}

}  // namespace

Ancestry ancestry_of(const std::string& newer, const std::string& older, const std::string& objects,
                     const std::string& scratch) {
  constexpr std::int64_t most_bytes = std::int64_t{16} << 20U;
  const bool is_sha256 = newer.size() == 64;
  const std::string folder = child_of(scratch, cat("ancestry-", random_hex(8)));
  const ScopeExit remove([&] { remove_tree(folder); });
  make_folders(child_of(folder, "refs"), 0700);
  write_file(child_of(folder, "HEAD"), "ref: refs/heads/none\n", 0600);
  write_file(child_of(folder, "config"),
             cat("[core]\nbare=true\ncommitGraph=false\n",
                 is_sha256 ? "repositoryformatversion=1\n[extensions]\nobjectformat=sha256\n" : ""),
             0600);
  // The limit keeps git from unpacking an object that was made to exhaust the host's memory.
  const Environment environment{{"GIT_DIR", folder}, {"GIT_OBJECT_DIRECTORY", objects}, {"GIT_ALLOC_LIMIT", "64m"}};
  const auto between =
      run_git({"rev-list", "--max-count=10000", "--ancestry-path", cat(older, "..", newer)}, environment, "/");
  if (!between || between->status != 0) return Ancestry::unknown;
  if (between->out.empty()) return newer == older ? Ancestry::descends : Ancestry::diverges;
  std::int64_t bytes = 0;
  for (const std::string& size :
       split(output_or_nothing(run_git({"cat-file", "--batch-check=%(objectsize)"}, environment, "/", between->out)),
             '\n'))
    bytes += std::min(parse_integer(size).value_or(most_bytes), most_bytes);
  if (bytes >= most_bytes) return Ancestry::unknown;
  const std::string batch = output_or_nothing(run_git({"cat-file", "--batch"}, environment, "/", between->out));
  return leads_to(parents_by_hash(batch, is_sha256), newer, older) ? Ancestry::descends : Ancestry::unknown;
}

}  // namespace keepup
