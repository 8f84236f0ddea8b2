#include "workspace/history/content_store.h"

#include <zstd.h>

#include "base/error.h"

namespace keepup {
namespace {

// Content is stored as consecutive rows, each of at most this much before compression, so that no file has to fit in
// memory.
constexpr std::size_t chunk_size = std::size_t{1} << 20U;

std::size_t zstd_result(std::size_t result) {
  if (ZSTD_isError(result) != 0) throw Error(cat("the history's content is damaged: ", ZSTD_getErrorName(result)));
  return result;
}

std::string compress_chunk(std::string_view chunk) {
  thread_local const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  std::string packed(ZSTD_compressBound(chunk.size()), '\0');
  packed.resize(
      zstd_result(ZSTD_compressCCtx(context.get(), packed.data(), packed.size(), chunk.data(), chunk.size(), 1)));
  return packed;
}

std::string expand_chunk(const std::string& packed) {
  std::string chunk(std::min<std::size_t>(ZSTD_getFrameContentSize(packed.data(), packed.size()), chunk_size), '\0');
  chunk.resize(zstd_result(ZSTD_decompress(chunk.data(), chunk.size(), packed.data(), packed.size())));
  return chunk;
}

}  // namespace

// Takes one content piece by piece. Its id is known only at the end. Use it inside a transaction.
class ContentStore::Writer {
 public:
  explicit Writer(ContentStore& store) : store_(store) {}

  void add(std::string_view piece) {
    while (!piece.empty()) {
      if (unwritten_.size() == chunk_size) flush();
      const std::string_view part = piece.substr(0, chunk_size - unwritten_.size());
      unwritten_.append(part);
      piece.remove_prefix(part.size());
    }
  }

  void finish(const BlobId& id) {
    if (store_.holds(id)) return abandon();
    flush();
    store_.database_.execute("INSERT INTO contents VALUES (?, ?, ?)", {std::string(bytes_in(id)), first_, last_});
  }

  void abandon() {
    if (first_ != 0) store_.database_.execute("DELETE FROM chunks WHERE number BETWEEN ? AND ?", {first_, last_});
  }

 private:
  void flush() {
    last_ =
        store_.database_.integer("INSERT INTO chunks (data) VALUES (?) RETURNING number", {compress_chunk(unwritten_)});
    if (first_ == 0) first_ = last_;
    unwritten_.clear();
  }

  ContentStore& store_;
  std::string unwritten_;
  std::int64_t first_ = 0;
  std::int64_t last_ = 0;
};

bool ContentStore::holds(const BlobId& id) const {
  return database_.integer("SELECT 1 FROM contents WHERE id = ?", {std::string(bytes_in(id))}) != 0;
}

bool ContentStore::read(const BlobId& id, const PieceSink& sink) const {
  bool is_held = false;
  database_.query("SELECT data FROM contents JOIN chunks ON number BETWEEN first AND last WHERE id = ? ORDER BY number",
                  {std::string(bytes_in(id))}, [&](const Row& row) {
                    is_held = true;
                    sink(expand_chunk(row.text(0)));
                  });
  return is_held;
}

BlobId ContentStore::add(std::string_view content) {
  const BlobId id = blob_id(content);
  database_.transaction(Database::Commit::buffered, [&] {
    Writer writer(*this);
    writer.add(content);
    writer.finish(id);
  });
  return id;
}

FileState ContentStore::add(TreeAccess& tree, const std::string& key, const FileState& seen) {
  FileState state;
  database_.transaction(Database::Commit::buffered, [&] {
    Writer writer(*this);
    state = read_content(tree, key, seen, [&](std::string_view piece) { writer.add(piece); });
    state.exists() && state.is_hashed() ? writer.finish(state.id) : writer.abandon();
  });
  return state;
}

void ContentStore::remove_all_but(const BlobIds& wanted) {
  database_.transaction(Database::Commit::buffered, [&] {
    Strings unwanted;
    database_.query("SELECT id FROM contents", {}, [&](const Row& row) {
      if (std::string id = row.text(0); !wanted.contains(id)) unwanted.push_back(std::move(id));
    });
    for (const std::string& id : unwanted) {
      database_.execute(
          "DELETE FROM chunks WHERE number BETWEEN (SELECT first FROM contents WHERE id = ?1) "
          "AND (SELECT last FROM contents WHERE id = ?1)",
          {id});
      database_.execute("DELETE FROM contents WHERE id = ?", {id});
    }
  });
}

}  // namespace keepup
