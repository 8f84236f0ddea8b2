// Opens and queries keepup's SQLite databases: the one that holds the log, requests and grants, and each history's.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/files.h"

struct sqlite3;
struct sqlite3_stmt;

namespace keepup {

using SqlValue = std::variant<std::int64_t, std::string>;

// One result row, valid during the callback that receives it.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
  std::int64_t integer(int column) const;
  std::string text(int column) const;

 private:
  sqlite3_stmt* statement_;
};

// One database, shared by threads and by processes. Every failure throws Error.
class Database {
 public:
  enum class Missing { create, treat_as_empty };
  enum class Commit { buffered, on_disk };

  struct Schema {
    const char* file_name;
    // Entry N takes the schema from version N to N + 1. A released entry is never edited.
    std::span<const char* const> migrations;
    bool can_shrink = false;  // see `shrink`
  };

  // keepup.db in the state folder.
  Database(const std::string& state_folder, Missing missing);
  // With no folder, it is in memory.
  Database(const std::string& folder, Missing missing, const Schema& schema);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  void query(const std::string& sql, const std::vector<SqlValue>& values, const std::function<void(const Row&)>& each);
  // Gives the number of rows changed.
  int execute(const std::string& sql, const std::vector<SqlValue>& values = {});
  // The first column of the first row, or 0.
  std::int64_t integer(const std::string& sql, const std::vector<SqlValue>& values = {});
  // Runs `work` holding the write lock, and undoes it if it throws. Inside another transaction it joins that one.
  void transaction(Commit commit, const std::function<void()>& work);

  // Throws when the file has been deleted or replaced since it was opened. SQLite would go on writing to the old one,
  // which nobody can read. Each transaction checks this.
  void require_in_place() const;
  bool is_in_place() const;

  // Puts on disk what any process has committed as `buffered`.
  void sync() const;

  // Gives the room of deleted rows back to the filesystem.
  void shrink();

  // Undoes whatever transaction is open. Never throws.
  void end_transaction();

  const std::string& state_folder() const { return state_folder_; }

 private:
  void prepare_schema(const Schema& schema);
  void close();
  [[noreturn]] void fail() const;

  std::string state_folder_;
  std::string path_;
  std::map<std::string, FileInfo> files_;  // the database and its write-ahead log, as they were opened
  sqlite3* handle_ = nullptr;
  std::recursive_mutex mutex_;
  std::optional<Commit> commit_mode_;  // what the connection is set to
  std::map<std::string, sqlite3_stmt*> statements_;
};

}  // namespace keepup
