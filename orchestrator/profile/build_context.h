// Lists the files that an image is built from.
#pragma once

#include <functional>

#include "base/files.h"
#include "profile/profile.h"

namespace keepup {

constexpr std::size_t largest_context = std::size_t{256} << 20U;

struct ContextEntry {
  std::string path;
  std::string name;  // from the context's top
  FileInfo info;

  // A file's bytes, or a symlink's target.
  std::string content() const;
};

// The profile's `build.context`, or else the Dockerfile's folder.
std::string context_folder(const Profile& profile);
// What is among `sources`, if there are any, and is neither hidden nor named by .dockerignore. Throws over the limit.
std::vector<ContextEntry> list_context(const std::string& folder, const std::optional<Strings>& sources,
                                       const Strings& hidden_paths);
// A digest of the context's files that the build may execute; empty if there are none.
std::string executed_context_digest(const Profile& profile);

}  // namespace keepup
