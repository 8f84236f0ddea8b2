// Lists what is copied from the user's own folder of an agent, such as skills and commands.
#pragma once

#include "base/files.h"
#include "plan/fence.h"
#include "profile/recipe.h"

namespace keepup::agents {

// What is copied as one: a file at the top, or one entry of a folder such as skills/.
struct CopiedEntry {
  std::string name;                                     // as KeptFolder knows it
  std::string source;                                   // a real path
  std::vector<std::pair<std::string, FileInfo>> files;  // from `source`, each folder before what it holds
  // Changes when any of the files does.
  std::string stamp() const;
};

class UsersFiles {
 public:
  // What is left out, and why, is added to `warnings`.
  UsersFiles(const RecipeFolder& folder, const Caller& caller, const Fence& fence, Strings& warnings);

  // Nothing for a file that is missing, or may not be copied.
  std::optional<std::string> read(const std::string& path);
  std::vector<CopiedEntry> entries();

  const std::string& folder() const { return top_; }

 private:
  std::string resolve(const std::string& path);
  bool list_into(CopiedEntry& entry, const std::string& name, int depth);
  void add_entry(std::vector<CopiedEntry>& entries, const std::string& name);

  const RecipeFolder& recipe_;
  const Caller& caller_;
  const Fence& fence_;
  Strings& warnings_;
  std::string top_;
  std::size_t files_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace keepup::agents
