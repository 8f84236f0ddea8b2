#include "workspace/history/file_content.h"

#include <unistd.h>

#include "base/error.h"
#include "base/path.h"
#include "base/units.h"

namespace keepup {
namespace {

constexpr std::size_t piece_size = std::size_t{192} << 10U;

// False if the file is shorter than that, or cannot be read.
bool read_exactly(int file, std::string& piece, std::uint64_t offset) {
  return pread(file, piece.data(), piece.size(), static_cast<off_t>(offset)) == static_cast<ssize_t>(piece.size());
}

bool was_just_written(const FileState& state) {
  // A time with no fraction comes from a filesystem that counts in seconds, or in two.
  const std::int64_t grain_ms = state.changed_ns % 1'000'000'000 == 0 ? 2000 : 20;
  return state.changed_ns / 1'000'000 + grain_ms >= now_ms();
}

FileState not_readable(FileState state) {
  state.keeping = Keeping::unreadable;
  return state;
}

}  // namespace

FileState read_content(TreeAccess& tree, const Fd& folder, const std::string& key, const FileState& seen,
                       const PieceSink& sink) {
  if (seen.is_symlink()) {
    const auto target = best_effort::read_link(child_of(proc_path(folder.get()), base_name(key)));
    if (!target) return errno == ENOENT ? FileState{} : not_readable(seen);
    if (sink) sink(*target);
    FileState state = seen;
    state.id = blob_id(*target);
    state.keeping = Keeping::stored;
    return state;
  }
  const Fd file = tree.open_file(folder, key);
  if (!file) return errno == ENOENT ? FileState{} : not_readable(seen);
  FileState state = FileState::of(best_effort::file_info(file.get(), ""));
  constexpr std::uint64_t most_growth = std::uint64_t{16} << 20U;
  if (!state.is_regular() || state.size > seen.size + most_growth) return not_readable(seen);
  state.is_racy = was_just_written(state);
  BlobHasher hasher(state.size);
  std::string piece;
  for (std::uint64_t offset = 0; offset < state.size; offset += piece.size()) {
    piece.resize(std::min<std::uint64_t>(piece_size, state.size - offset));
    if (!read_exactly(file.get(), piece, offset)) return not_readable(state);
    hasher.add(piece);
    if (sink) sink(piece);
  }
  state.id = hasher.finish();
  state.keeping = Keeping::stored;
  return state;
}

FileState read_content(TreeAccess& tree, const std::string& key, const FileState& seen, const PieceSink& sink) {
  const Fd folder = tree.open_folder(parent_of(key), S_IXUSR);
  if (!folder) return means_absent(errno) ? FileState{} : not_readable(seen);
  return read_content(tree, folder, key, seen, sink);
}

bool have_same_bytes(int one, int other) {
  const std::uint64_t size = best_effort::file_info(one, "").value_or(FileInfo{}).size;
  if (size != best_effort::file_info(other, "").value_or(FileInfo{}).size) return false;
  std::string first;
  std::string second;
  for (std::uint64_t offset = 0; offset < size; offset += first.size()) {
    first.resize(std::min<std::uint64_t>(piece_size, size - offset));
    second.resize(first.size());
    if (!read_exactly(one, first, offset) || !read_exactly(other, second, offset) || first != second) return false;
  }
  return true;
}

}  // namespace keepup
