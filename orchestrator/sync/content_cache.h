// Keeps the contents that have been sent to an engine or a cluster, by their ids, so that a later sandbox need not be
// sent them again. Each sync adds a pack, which is a file of contents and an index of them. Several guests may share
// the folder. A cache that cannot be written only saves less.
#pragma once

#include <map>

#include "base/fd.h"
#include "sync/messages.h"

namespace keepup::sync {

class ContentCache {
 public:
  explicit ContentCache(Fd folder) : folder_(std::move(folder)) {}

  // The answer to the offer.
  std::string answer(const Offer& offer);
  // For a content that the last answer has named. Throws when it cannot be read or written.
  void copy_to(const BlobId& id, int file);

  // A content is added in pieces, and then kept or not.
  void add_piece(std::string_view piece);
  void keep_as(const BlobId& id);
  void drop_pieces() { start_ = written_ + unwritten_.size(); }

  // Makes what was added last.
  void commit();

 private:
  struct Extent {
    BlobId id{};
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    auto fields() { return std::tie(id, offset, size); }
  };
  struct Pack {
    std::string name;
    Fd data;
  };

  std::string path(const std::string& name, const char* ending) const;
  std::uint64_t load();
  void write_out();

  Fd folder_;
  std::vector<Pack> packs_;
  std::map<BlobId, std::pair<std::size_t, Extent>> known_;  // each with the number of its pack
  bool is_replacing_ = false;                               // the new pack takes the place of all the others

  Pack new_pack_;
  std::vector<Extent> added_;
  std::string unwritten_;
  std::uint64_t written_ = 0;
  std::uint64_t start_ = 0;  // of the content that is being added
  bool has_failed_ = false;
};

}  // namespace keepup::sync
