#include "sync/content_cache.h"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "base/files.h"
#include "base/path.h"
#include "base/random.h"
#include "base/units.h"
#include "wire/codec.h"

namespace keepup::sync {
namespace {

constexpr std::size_t cache_piece = std::size_t{256} << 10U;
constexpr std::size_t most_cache_packs = 50;
constexpr std::uint64_t tolerated_waste = std::uint64_t{32} << 20U;

}  // namespace

std::string ContentCache::path(const std::string& name, const char* ending) const {
  return cat(proc_path(folder_.get()), '/', name, ending);
}

// Gives the size of all the packs.
std::uint64_t ContentCache::load() {
  constexpr std::int64_t day_ms = 86'400'000;
  std::uint64_t total = 0;
  packs_.clear();
  known_.clear();
  for (const std::string& file : best_effort::list_folder(proc_path(folder_.get()))) {
    if (!file.ends_with(".data")) continue;
    Pack pack{file.substr(0, file.find('.')), Fd(open(path(file, "").c_str(), O_RDONLY | O_CLOEXEC))};
    const FileInfo data = best_effort::file_info(pack.data.get(), "").value_or(FileInfo{});
    try {
      for (const Extent& extent :
           wire::decode<std::vector<Extent>>(best_effort::read_file(path(pack.name, ".index"), SIZE_MAX))) {
        if (extent.offset + extent.size <= data.size) known_[extent.id] = {packs_.size(), extent};
      }
    } catch (const Error&) {
      // A pack with no index is still being written, or its guest was killed.
      if (data.modified_ns / 1'000'000 + day_ms < now_ms()) unlink(path(file, "").c_str());
      continue;
    }
    total += data.size;
    packs_.push_back(std::move(pack));
  }
  return total;
}

std::string ContentCache::answer(const Offer& offer) {
  const std::uint64_t total = load();
  std::string has;
  std::uint64_t in_use = 0;
  std::set<BlobId> counted;
  for (const BlobId& id : offer.ids) {
    const auto found = known_.find(id);
    has += found == known_.end() ? '0' : '1';
    if (found != known_.end() && counted.insert(id).second) in_use += found->second.second.size;
  }
  is_replacing_ = offer.is_complete && (packs_.size() > most_cache_packs || total > 2 * in_use + tolerated_waste);
  return has;
}

void ContentCache::copy_to(const BlobId& id, int file) {
  const auto& [pack, extent] = known_.at(id);
  std::string piece;
  for (std::uint64_t done = 0; done < extent.size; done += piece.size()) {
    piece.resize(std::min<std::uint64_t>(cache_piece, extent.size - done));
    const auto offset = static_cast<off_t>(extent.offset + done);
    if (pread(packs_[pack].data.get(), piece.data(), piece.size(), offset) != std::ssize(piece) ||
        !write_all(file, piece))
      throw system_error("cannot copy a file from the cache");
    if (is_replacing_) add_piece(piece);
  }
  if (is_replacing_) keep_as(id);
}

void ContentCache::add_piece(std::string_view piece) {
  if (unwritten_.append(piece).size() >= cache_piece) write_out();
}

void ContentCache::keep_as(const BlobId& id) {
  const std::uint64_t end = written_ + unwritten_.size();
  added_.push_back({id, start_, end - start_});
  start_ = end;
}

void ContentCache::write_out() {
  if (new_pack_.name.empty()) {
    new_pack_.name = random_hex(8);
    new_pack_.data = Fd(open(path(new_pack_.name, ".data").c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  }
  has_failed_ = has_failed_ || !write_all(new_pack_.data.get(), unwritten_);
  written_ += unwritten_.size();
  unwritten_.clear();
}

void ContentCache::commit() {
  if (!added_.empty()) {
    write_out();
    const Fd index(open(path(new_pack_.name, ".index").c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    has_failed_ = has_failed_ || !write_all(index.get(), wire::encode(added_));
  }
  std::vector<Pack> unwanted = is_replacing_ ? std::move(packs_) : std::vector<Pack>();
  if (!new_pack_.name.empty() && (has_failed_ || added_.empty())) unwanted.push_back(std::move(new_pack_));
  for (const Pack& pack : unwanted) {
    for (const char* ending : {".index", ".data"}) unlink(path(pack.name, ending).c_str());
  }
  *this = ContentCache(std::move(folder_));
}

}  // namespace keepup::sync
