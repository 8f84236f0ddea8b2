#include "workspace/history/pack_reader.h"

#include <git2/odb_backend.h>

#include "workspace/history/libgit2.h"

namespace keepup {

PackReader::PackReader(const Strings& indexes) {
  if (indexes.empty()) return;
  packs_ = libgit2::make(git_odb_free, git_odb_new);
  for (const std::string& index : indexes) {
    git_odb_backend* pack = nullptr;
    if (git_odb_backend_one_pack(&pack, index.c_str()) == 0) libgit2::check(git_odb_add_backend(packs_.get(), pack, 1));
  }
}

bool PackReader::has(const BlobId& id) const {
  if (!packs_) return false;
  const git_oid oid = libgit2::oid_of(id);
  return git_odb_exists(packs_.get(), &oid) == 1;
}

std::optional<std::string> PackReader::read(const BlobId& id) const {
  if (!packs_) return std::nullopt;
  const git_oid oid = libgit2::oid_of(id);
  const auto object = libgit2::try_make(git_odb_object_free, git_odb_read, packs_.get(), &oid);
  if (!object) return std::nullopt;
  return std::string(static_cast<const char*>(git_odb_object_data(object.get())), git_odb_object_size(object.get()));
}

}  // namespace keepup
