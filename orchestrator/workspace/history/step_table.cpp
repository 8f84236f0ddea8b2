#include "workspace/history/step_table.h"

#include "base/random.h"
#include "wire/codec.h"

namespace keepup {
namespace {

// Paths need not be UTF-8, so structs are stored as wire/codec.h encodes them and not as JSON.
constexpr std::array history_migrations{R"sql(
  CREATE TABLE steps (
    number INTEGER PRIMARY KEY AUTOINCREMENT, ended INTEGER NOT NULL, is_owned INTEGER NOT NULL,
    is_staged INTEGER NOT NULL, step BLOB NOT NULL);
  CREATE INDEX owned_steps ON steps (number) WHERE is_owned;
  CREATE INDEX steps_by_end ON steps (ended);
  CREATE TABLE changes (
    step INTEGER, key BLOB, before BLOB NOT NULL, after BLOB NOT NULL, is_outside INTEGER NOT NULL,
    is_protected INTEGER NOT NULL, PRIMARY KEY (step, key)) WITHOUT ROWID;
  CREATE TABLE files (tree INTEGER, key BLOB, state BLOB NOT NULL, PRIMARY KEY (tree, key)) WITHOUT ROWID;
  CREATE TABLE rules (only_row INTEGER PRIMARY KEY, rules BLOB NOT NULL);
  CREATE TABLE contents (id BLOB PRIMARY KEY, first INTEGER NOT NULL, last INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE chunks (number INTEGER PRIMARY KEY, data BLOB NOT NULL);
)sql"};

std::int64_t as_flag(bool value) { return value ? 1 : 0; }

std::vector<SqlValue> step_columns(const Step& step) {
  return {step.ended_us, as_flag(!step.owner.empty()), as_flag(step.is_staged()), wire::encode(step)};
}

FileState state_in(const Row& row, int column) { return wire::decode<FileState>(row.text(column)); }

}  // namespace

const Database::Schema StepTable::schema{"history.db", history_migrations, true};

std::int64_t now_us() {
  using namespace std::chrono;
  return duration_cast<microseconds>(system_clock::now().time_since_epoch()).count();
}

void StepTable::add(Step& step) {
  step.id = random_hex(5);
  // RETURNING would have SQLite make a temporary table for every command.
  database_.transaction(Database::Commit::buffered, [&] {
    database_.execute("INSERT INTO steps (ended, is_owned, is_staged, step) VALUES (?, ?, ?, ?)", step_columns(step));
    step.number = database_.integer("SELECT last_insert_rowid()");
  });
}

void StepTable::update(const Step& step) {
  std::vector<SqlValue> values = step_columns(step);
  values.emplace_back(step.number);
  database_.execute("UPDATE steps SET ended = ?, is_owned = ?, is_staged = ?, step = ? WHERE number = ?", values);
}

void StepTable::remove(const Step& step) {
  replace_changes(step, {});
  database_.execute("DELETE FROM steps WHERE number = ?", {step.number});
}

std::vector<Step> StepTable::select(const char* condition, const std::vector<SqlValue>& values) const {
  std::vector<Step> steps;
  database_.query(cat("SELECT number, step FROM steps WHERE ", condition), values,
                  [&](const Row& row) { steps.emplace_back(wire::decode<Step>(row.text(1))).number = row.integer(0); });
  return steps;
}

std::vector<Step> StepTable::closed() const { return select("ended > 0 ORDER BY ended DESC, number DESC"); }
std::vector<Step> StepTable::unfinished() const { return select("is_owned"); }
std::vector<Step> StepTable::older_than(std::int64_t time_us) const {
  return select("ended > 0 AND ended < ? AND NOT is_staged", {time_us});
}

FileChanges StepTable::changes_of(const Step& step) const {
  FileChanges changes;
  database_.query("SELECT key, before, after, is_outside, is_protected FROM changes WHERE step = ?", {step.number},
                  [&](const Row& row) {
                    changes.emplace_hint(
                        changes.end(), row.text(0),
                        FileChange{state_in(row, 1), state_in(row, 2), row.integer(3) != 0, row.integer(4) != 0});
                  });
  return changes;
}

void StepTable::add_changes(const Step& step, const FileChanges& changes) {
  for (const auto& [key, change] : changes) {
    database_.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET after = excluded.after",
                      {step.number, key, wire::encode(change.before), wire::encode(change.after),
                       as_flag(change.is_outside), as_flag(change.is_protected)});
  }
}

void StepTable::replace_changes(const Step& step, const FileChanges& changes) {
  database_.execute("DELETE FROM changes WHERE step = ?", {step.number});
  add_changes(step, changes);
}

TreeIndex::States StepTable::load_tree(std::int64_t tree) const {
  TreeIndex::States states;
  database_.query("SELECT key, state FROM files WHERE tree = ?", {tree},
                  [&](const Row& row) { states.emplace_hint(states.end(), row.text(0), state_in(row, 1)); });
  return states;
}

void StepTable::save_state(std::int64_t tree, const std::string& key, const FileState& state) {
  if (state.exists()) {
    database_.execute("REPLACE INTO files VALUES (?, ?, ?)", {tree, key, wire::encode(state)});
  } else {
    database_.execute("DELETE FROM files WHERE tree = ? AND key = ?", {tree, key});
  }
}

void StepTable::remove_tree_states(std::int64_t tree) { database_.execute("DELETE FROM files WHERE tree = ?", {tree}); }

void StepTable::for_each_state(const std::function<void(const FileState&)>& each) const {
  database_.query("SELECT state FROM files UNION ALL SELECT before FROM changes UNION ALL SELECT after FROM changes",
                  {}, [&](const Row& row) { each(state_in(row, 0)); });
}

SaveRules StepTable::load_rules() const {
  SaveRules rules;
  database_.query("SELECT rules FROM rules", {}, [&](const Row& row) { rules = wire::decode<SaveRules>(row.text(0)); });
  return rules;
}

void StepTable::save_rules(const SaveRules& rules) {
  database_.execute("REPLACE INTO rules VALUES (1, ?)", {wire::encode(rules)});
}

}  // namespace keepup
