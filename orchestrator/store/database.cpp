#include "store/database.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/path.h"
#include "base/scope_exit.h"

namespace keepup {
namespace {

constexpr std::array log_migrations{R"sql(
  CREATE TABLE log (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL, run TEXT NOT NULL, event TEXT NOT NULL,
    body TEXT NOT NULL, hash TEXT NOT NULL);
  CREATE INDEX log_by_run ON log (run, event);
  CREATE TABLE approvals (
    number INTEGER PRIMARY KEY, short_id TEXT NOT NULL, project TEXT NOT NULL, crossing TEXT NOT NULL,
    status TEXT NOT NULL, asked INTEGER NOT NULL, details TEXT NOT NULL, grant_number INTEGER NOT NULL DEFAULT 0);
  CREATE UNIQUE INDEX one_pending ON approvals (short_id) WHERE status = 'pending';
  CREATE TABLE grants (
    number INTEGER PRIMARY KEY, short_id TEXT NOT NULL, project TEXT NOT NULL, crossing TEXT NOT NULL,
    allow INTEGER NOT NULL, scope TEXT NOT NULL, granted_by TEXT NOT NULL, reason TEXT NOT NULL,
    created INTEGER NOT NULL, expires INTEGER NOT NULL, uses INTEGER NOT NULL, mount TEXT NOT NULL,
    sandbox TEXT NOT NULL, run TEXT NOT NULL DEFAULT '', state TEXT NOT NULL DEFAULT 'live');
  CREATE INDEX live_grants ON grants (project, crossing) WHERE state = 'live';
)sql"};

}  // namespace

std::int64_t Row::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string Row::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return bytes == nullptr ? "" : std::string(bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column)));
}

Database::Database(const std::string& state_folder, Missing missing)
    : Database(state_folder, missing, {"keepup.db", log_migrations}) {}

Database::Database(const std::string& folder, Missing missing, const Schema& schema)
    : state_folder_(folder), path_(child_of(folder, schema.file_name)) {
  const bool in_memory =
      folder.empty() || (missing == Missing::treat_as_empty && !best_effort::file_info(path_) && errno == ENOENT);
  Fd turn;
  if (!in_memory) {
    make_folders(folder, 0700);
    // SQLite does not wait for another process that is switching a new file to WAL, so opening takes turns.
    turn = Fd(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    flock(turn.get(), LOCK_EX);
    if (!best_effort::file_info(path_)) write_file(path_, "", 0600);
  }
  try {
    if (sqlite3_open(in_memory ? ":memory:" : path_.c_str(), &handle_) != SQLITE_OK) fail();
    sqlite3_busy_timeout(handle_, 20'000);
    prepare_schema(schema);
    for (const std::string& path : in_memory ? Strings{} : Strings{path_, cat(path_, "-wal")}) {
      if (const auto file = file_info(path)) files_[path] = *file;
    }
  } catch (const Error&) {
    close();
    throw;
  }
}

Database::~Database() { close(); }

void Database::close() {
  for (const auto& statement : statements_) sqlite3_finalize(statement.second);
  sqlite3_close(handle_);
}

void Database::fail() const {
  throw Error(cat(path_, ": ", sqlite3_errmsg(handle_)),
              "check that the folder is writable, its disk has room, and the file is keepup's own");
}

bool Database::is_in_place() const {
  return std::ranges::all_of(
      files_, [](const auto& opened) { return file_info(opened.first).value_or(FileInfo{}).same_file(opened.second); });
}

void Database::require_in_place() const {
  if (!is_in_place())
    throw Error(cat(path_, " was deleted or replaced while in use"), "run 'keepup daemon stop', and start again");
}

void Database::prepare_schema(const Schema& schema) {
  const auto migrations = schema.migrations;
  const auto version = static_cast<std::size_t>(integer("PRAGMA user_version"));
  if (version > migrations.size()) {
    throw Error(cat(path_, " has format ", version, ", which is newer than this keepup"),
                "upgrade keepup; the file is unchanged");
  }
  if (version == migrations.size()) return;
  if (schema.can_shrink) execute("PRAGMA auto_vacuum = INCREMENTAL");
  execute("PRAGMA journal_mode = WAL");
  transaction(Commit::on_disk, [&] {
    for (std::size_t step = version; step < migrations.size(); ++step) {
      if (sqlite3_exec(handle_, migrations[step], nullptr, nullptr, nullptr) != SQLITE_OK) fail();
    }
    execute(cat("PRAGMA user_version = ", migrations.size()));
  });
}

void Database::query(const std::string& sql, const std::vector<SqlValue>& values,
                     const std::function<void(const Row&)>& each) {
  const std::lock_guard lock(mutex_);
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr && sqlite3_prepare_v2(handle_, sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) fail();
  const ScopeExit reset([&] { sqlite3_reset(statement); });
  int index = 0;
  for (const SqlValue& value : values) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      sqlite3_bind_text64(statement, ++index, text->data(), text->size(), nullptr, SQLITE_UTF8);
    } else {
      sqlite3_bind_int64(statement, ++index, std::get<std::int64_t>(value));
    }
  }
  int step = sqlite3_step(statement);
  for (; step == SQLITE_ROW; step = sqlite3_step(statement)) each(Row(statement));
  if (step != SQLITE_DONE) fail();
}

int Database::execute(const std::string& sql, const std::vector<SqlValue>& values) {
  const std::lock_guard lock(mutex_);
  query(sql, values, [](const Row& /*row*/) {});
  return sqlite3_changes(handle_);
}

std::int64_t Database::integer(const std::string& sql, const std::vector<SqlValue>& values) {
  std::int64_t result = 0;
  query(sql, values, [&](const Row& row) { result = row.integer(0); });
  return result;
}

void Database::transaction(Commit commit, const std::function<void()>& work) {
  const std::lock_guard lock(mutex_);
  if (sqlite3_get_autocommit(handle_) == 0) return work();
  require_in_place();
  // This pragma acts when it is compiled, so it cannot be a kept statement.
  const char* mode = commit == Commit::on_disk ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL";
  if (commit != commit_mode_ && sqlite3_exec(handle_, mode, nullptr, nullptr, nullptr) != SQLITE_OK) fail();
  commit_mode_ = commit;
  execute("BEGIN IMMEDIATE");
  const ScopeExit undo([&] { end_transaction(); });
  work();
  execute("COMMIT");
}

void Database::sync() const {
  // SQLite keeps none of its locks on this file, so closing it drops none.
  const Fd journal(open(cat(path_, "-wal").c_str(), O_RDONLY | O_CLOEXEC));
  if (journal ? fdatasync(journal.get()) != 0 : errno != ENOENT) throw system_error(cat("cannot sync ", path_));
}

void Database::shrink() {
  execute("PRAGMA incremental_vacuum");
  execute("PRAGMA wal_checkpoint(TRUNCATE)");
}

void Database::end_transaction() {
  if (sqlite3_get_autocommit(handle_) == 0) sqlite3_exec(handle_, "ROLLBACK", nullptr, nullptr, nullptr);
}

}  // namespace keepup
