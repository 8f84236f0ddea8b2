#include "sync/server.h"

#include "base/files.h"

namespace keepup::sync {

Server::Server(Fd socket, const std::vector<Root>& roots, Fd cache) : stream_(std::move(socket), Duration(-1)) {
  for (const Root& root : roots) copies_.emplace_back().root = root;
  if (cache) cache_.emplace(std::move(cache));
}

void Server::serve() {
  try {
    for (;;) std::visit([this](const auto& request) { this->answer(request); }, stream_.receive<Request>(SIZE_MAX));
  } catch (const std::exception&) {
    return;
  }
}

void Server::close_cache() {
  const std::lock_guard lock(cache_mutex_);
  cache_.reset();
}

void Server::answer(const Offer& offer) {
  const std::lock_guard lock(cache_mutex_);
  stream_.send(cache_ ? cache_->answer(offer) : std::string(offer.ids.size(), '0'));
}

void Server::answer(const Put& put) {
  bool has_read_content = !put.entry.has_content() || put.is_cached;
  try {
    if (failure_.empty()) write(put, has_read_content);
  } catch (const Error& error) {
    failure_ = error.what();
  }
  if (!has_read_content) stream_.receive_content([](std::string_view /*piece*/) {});
}

void Server::write(const Put& put, bool& has_read_content) {
  const Entry& entry = put.entry;
  Copy& copy = copies_.at(entry.root);
  TreeFiller& filler = copy.filler ? *copy.filler : copy.filler.emplace(copy.root.folder);
  if (copy.root.comes_back) copy.put.insert(entry.key);
  if (entry.mode == 0) return filler.remove(entry.key);
  if (S_ISDIR(entry.mode)) return filler.put_folder(entry);

  const std::lock_guard lock(cache_mutex_);
  auto verdict = Stream::Content::whole;
  if (S_ISLNK(entry.mode)) {
    std::string target;
    verdict = stream_.receive_content([&](std::string_view piece) { target += piece; });
    has_read_content = true;
    return verdict == Stream::Content::missing ? filler.remove(entry.key) : filler.put_symlink(entry.key, target);
  }
  filler.put_file(entry, [&](int file) {
    if (put.is_cached) return cache_.value().copy_to(put.id, file);
    int error = 0;
    verdict = stream_.receive_content([&](std::string_view piece) {
      if (error == 0 && !write_all(file, piece)) error = errno;
      if (cache_) cache_->add_piece(piece);
    });
    has_read_content = true;
    if (cache_) verdict == Stream::Content::whole&& entry.size > 0 ? cache_->keep_as(put.id) : cache_->drop_pieces();
    if (error != 0) throw Error(cat("cannot write ", shown_path(entry.key), ": ", errno_text(error)));
  });
  if (verdict == Stream::Content::missing) filler.remove(entry.key);
}

// What the daemon has put there is no news to it.
void Server::look_for_changes(Copy& copy, TreeIndex::Links links) {
  if (!copy.root.comes_back) return;
  TreeAccess tree({{".", copy.root.folder}});
  for (const auto& entry : copy.index.refresh(tree, links)) {
    // Only of a file that counts as read does the index heed each write, and look after its other names.
    if (FileState state = copy.index.at(entry.first); state.has_content()) {
      state.keeping = Keeping::stored;
      copy.index.set(entry.first, state);
    }
    if (entry.first != ".") copy.unreported.insert(copy.unreported.end(), entry.first);
  }
  for (const std::string& key : std::exchange(copy.put, {})) copy.unreported.erase(key);
}

void Server::answer(const Commit& /*commit*/) {
  try {
    for (Copy& copy : copies_) {
      copy.filler.reset();
      look_for_changes(copy, TreeIndex::Links::none_made);
    }
  } catch (const Error& error) {
    failure_ = error.what();
  }
  const std::lock_guard lock(cache_mutex_);
  if (cache_) cache_->commit();
  stream_.send(std::exchange(failure_, {}));
}

void Server::answer(const List& list) {
  Batch batch;
  try {
    for (std::size_t root = 0; root < copies_.size(); ++root) {
      Copy& copy = copies_[root];
      look_for_changes(copy, list.may_have_linked ? TreeIndex::Links::may_be_made : TreeIndex::Links::none_made);
      for (const std::string& key : std::exchange(copy.unreported, {})) {
        const FileState& state = copy.index.at(key);
        if (state.keeping == Keeping::unreadable)
          throw Error(cat(shown_path(key), " cannot be read, or lies too deep"));
        // A socket or a FIFO means nothing on another machine.
        const std::uint32_t mode = state.has_content() || state.is_folder() ? state.mode : 0;
        batch.entries.push_back({static_cast<std::uint16_t>(root), key, mode, state.size, state.modified_ns});
        if (batch.entries.size() == Batch::most_entries) stream_.send(std::exchange(batch, {}));
      }
    }
  } catch (const Error& error) {
    batch.failure = error.what();
  }
  batch.is_last = true;
  stream_.send(batch);
}

void Server::answer(const Fetch& fetch) {
  std::optional<TreeAccess> tree;
  for (const Entry& entry : fetch.entries) {
    Copy& copy = copies_.at(entry.root);
    if (!tree || tree->path_of(".") != copy.root.folder) tree.emplace(TreeRoots{{".", copy.root.folder}});
    stream_.send_content(*tree, entry.key, copy.index.at(entry.key), true);
  }
}

}  // namespace keepup::sync
