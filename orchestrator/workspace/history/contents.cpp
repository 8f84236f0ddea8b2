#include "workspace/history/contents.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/path.h"
#include "base/tree_copy.h"

namespace keepup {
namespace {

Error content_is_gone() {
  return Error("the history no longer has a file's content", "'keepup diff --json' says which are restorable");
}

}  // namespace

Contents::Contents(Database& database, const std::string& folder, std::function<Strings()> live_packs)
    : stored(database), kept(child_of(folder, "kept")), live_packs_(std::move(live_packs)) {}

const PackReader& Contents::packs() {
  if (!packs_) {
    Strings indexes = kept.pack_indexes();
    append_all(indexes, live_packs_());
    packs_.emplace(indexes);
  }
  return *packs_;
}

bool Contents::can_read(const FileState& state) {
  if (!state.is_kept() || !state.has_content()) return state.is_kept();
  return state.keeping == Keeping::lent ? kept.has(state.id) : stored.holds(state.id) || packs().has(state.id);
}

void Contents::read(const FileState& state, const PieceSink& sink) {
  if (!state.is_hashed()) throw content_is_gone();
  if (stored.read(state.id, sink)) return;
  const auto content = packs().read(state.id);
  if (!content) throw content_is_gone();
  sink(*content);
}

std::string Contents::read(const FileState& state) {
  std::string content;
  if (state.has_content()) read(state, [&](std::string_view piece) { content.append(piece); });
  return content;
}

void Contents::write_to(const FileState& state, int file) {
  if (state.keeping == Keeping::lent) {
    const Fd source(open(kept.path_of(state.id).c_str(), O_RDONLY | O_CLOEXEC));
    if (!source) throw content_is_gone();
    return copy_content(source.get(), file);
  }
  read(state, [&](std::string_view piece) {
    if (!write_all(file, piece)) throw system_error("cannot write a file");
  });
}

void Contents::remove_all_but(const BlobIds& wanted, const std::vector<BlobId>& borrowed) {
  stored.remove_all_but(wanted);
  forget_packs();
  std::optional<PackReader> live;
  kept.remove_all_but(wanted, [&](const std::string& index) {
    if (!live) live.emplace(live_packs_());
    const PackReader pack({index});
    return std::ranges::any_of(borrowed,
                               [&](const BlobId& id) { return pack.has(id) && !live->has(id) && !stored.holds(id); });
  });
}

}  // namespace keepup
