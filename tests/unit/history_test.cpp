// Steps are recorded and taken back on real folders, with no sandbox.
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "catch.h"
#include "fixtures.h"
#include "git/state_files.h"
#include "wire/codec.h"
#include "workspace/history/closing.h"
#include "workspace/history/expiry.h"
#include "workspace/history/listing.h"
#include "workspace/history/merge.h"
#include "workspace/history/undo.h"
#include "workspace/history/update.h"

namespace keepup {
namespace {

namespace fs = std::filesystem;

// Each path's mode and content.
using Picture = std::map<std::string, std::string>;

class RecordedProject {
 public:
  RecordedProject() {
    make_folders(root(), 0755);
    restart();
  }

  std::string root() const { return real_path_so_far(scratch_.path("work")); }
  std::string path(std::string_view name) const { return child_of(root(), name); }
  void write(std::string_view name, std::string_view content) const { scratch_.write(child_of("work", name), content); }
  // As when the daemon has gone.
  void restart() { history_.emplace(root(), scratch_.path("history")); }

  // Gives the step's id, or nothing if there was no change.
  std::string record(const std::function<void()>& change) {
    const ProjectHistory::Turn turn(*history_);
    const SaveRules rules;
    update_baseline(*history_, workspace_tree, {.launch_rules = &rules});
    Step step{.run = random_hex(4)};
    history_->begin_step(step);
    change();
    update_baseline(*history_, workspace_tree, {.links = TreeIndex::Links::none_made});
    const auto closed = close_step(*history_, step, {[](const auto& /*key*/, const auto& /*all*/) { return true; }});
    return closed.step ? closed.step->id : "";
  }

  wire::HistoryReport undo(const wire::HistoryRequest& request) {
    const ProjectHistory::Turn turn(*history_);
    sweep_contents(*history_);
    return undo_steps(*history_, request, random_hex(4));
  }

  Picture picture() const {
    Picture found;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root())) {
      const FileInfo info = file_info(entry.path()).value_or(FileInfo{});
      found[entry.path()] = cat(info.mode, ' ',
                                info.is_symlink()   ? read_link(entry.path()).value_or("")
                                : info.is_regular() ? read_file(entry.path()).value_or("")
                                                    : "");
    }
    return found;
  }

 private:
  Scratch scratch_;
  std::optional<ProjectHistory> history_;
};

// Few names, so that operations often meet. Many fail, as a rename of a folder into itself does, and that is fine.
void change_at_random(const RecordedProject& project, std::mt19937& chance) {
  const auto any_path = [&] {
    constexpr std::array names{"a", "a.b", "c d", "\xff\n"};
    std::string path = project.root();
    for (auto depth = chance() % 3 + 1; depth > 0; --depth) path = child_of(path, names.at(chance() % names.size()));
    return path;
  };
  const std::string path = any_path();
  const std::string other = any_path();
  const bool is_file = best_effort::file_info(path).value_or(FileInfo{}).is_regular();
  std::error_code ignored;
  switch (chance() % 10) {
    case 0:
      fs::remove_all(path, ignored);
      break;
    case 1:
      fs::create_directories(path, ignored);
      break;
    case 2:
      fs::rename(path, other, ignored);
      break;
    case 3:
      fs::create_symlink(cat("nowhere/", chance() % 3), path, ignored);
      break;
    case 4:
      fs::permissions(path, static_cast<fs::perms>(S_IRWXU | chance() % S_IXUSR), ignored);
      break;
    case 5:
      if (is_file) fs::create_hard_link(path, other, ignored);
      break;
    default:
      fs::create_directories(parent_of(path), ignored);
      // The size often stays the same, and so may the times.
      if (is_file || (!best_effort::file_info(path) && best_effort::is_folder(parent_of(path))))
        write_file(path, std::string(chance() % 3, static_cast<char>(chance())), 0644);
  }
}

FileState file_with(std::string_view content) { return {.id = blob_id(content), .mode = S_IFREG | 0644}; }

Strings listed_paths(const FileChanges& changes) {
  Strings lines;
  for (const wire::ListedChange& change : list_changes(changes, "./.git"))
    lines.push_back(cat(change.path, change.is_protected ? " protected" : ""));
  return lines;
}

}  // namespace

TEST_CASE("undo restores the tree exactly after random changes, and undoing it restores the other") {
  const unsigned seed = GENERATE(range(0U, 30U));
  CAPTURE(seed);
  std::mt19937 chance(seed);
  RecordedProject project;
  for (int round = 0; round < 5; ++round) {
    const auto change_some = [&] {
      for (auto count = chance() % 25; count > 0; --count) change_at_random(project, chance);
    };
    change_some();
    const Picture before = project.picture();
    const std::string step = project.record(change_some);
    const Picture after = project.picture();
    REQUIRE(step.empty() == (before == after));
    if (step.empty()) continue;
    if (chance() % 3 == 0) project.restart();
    const std::string undo = project.undo({.step = step}).made_step;
    REQUIRE(project.picture() == before);
    project.undo({.step = undo});
    REQUIRE(project.picture() == after);
  }
}

TEST_CASE("undo --since goes back through many steps and the edits between them") {
  const unsigned seed = GENERATE(range(100U, 115U));
  CAPTURE(seed);
  std::mt19937 chance(seed);
  RecordedProject project;
  const auto change_some = [&] {
    for (int count = 0; count < 12; ++count) change_at_random(project, chance);
  };
  change_some();
  const Picture before = project.picture();
  const std::string first = project.record([&] { project.write("first", ""); });
  for (int round = 0; round < 4; ++round) {
    change_some();
    project.record(change_some);
  }
  CHECK(project.undo({.step = first, .since = true, .all = true}).conflicts.empty());
  CHECK(project.picture() == before);
}

TEST_CASE("a forced undo can itself be taken back") {
  RecordedProject project;
  project.write("file", "old");
  const std::string step = project.record([&] { project.write("file", "run"); });
  project.write("file", "user");
  CHECK(project.undo({.step = step}).status == 1);
  const std::string forced = project.undo({.step = step, .force = true}).made_step;
  CHECK(read_file(project.path("file")) == "old");
  project.undo({.step = forced});
  CHECK(read_file(project.path("file")) == "user");
}

TEST_CASE("a folder that a run made stays for a file that the user has put in it") {
  RecordedProject project;
  const std::string step = project.record([&] { project.write("made/run", ""); });
  project.write("made/user", "");
  CHECK(project.undo({.step = step}).status == 0);
  CHECK(list_folder(project.path("made")) == Strings{"user"});
}

TEST_CASE("a write through a name outside the tree is seen") {
  RecordedProject project;
  project.write("file", "old");
  const std::string outer = project.path("../outer");
  fs::create_hard_link(project.path("file"), outer);
  project.undo({.step = project.record([&] { write_file(outer, "longer", 0644); })});
  CHECK(read_file(project.path("file")) == "old");
}

TEST_CASE("the stored form of a step and of a file's state changes only with a migration") {
  const FileState state{blob_id("a"), 1, 2, 3, Keeping::no_room, true, false, true, 4, 5, 6, 7};
  const Step step{.id = "a",
                  .run = "b",
                  .kind = StepKind::apply,
                  .tree = 1,
                  .began_us = 2,
                  .ended_us = 3,
                  .owner = "c",
                  .command = "d",
                  .message = "e",
                  .listed_changes = 4,
                  .is_interrupted = true,
                  .undone = Undone::wholly,
                  .undone_before = {{"f", Undone::own_changes}},
                  .refs = {{"g", "h", "i"}},
                  .inner_refs = {{"w", "x", "y"}},
                  .head = "j",
                  .stage = {"k", "l", "m", "n", {{"o", "p", "q"}}, {"r"}},
                  .rules = {"s", "t", {"u"}, {"v"}, {5, 6, 7}, true}};
  CHECK(to_hex(bytes_in(blob_id(wire::encode(state) + wire::encode(step)))) ==
        "2e9fd602ec60dddb657c0c0bc2c3d6c240499508");
}

TEST_CASE("a packed tag goes with the line that follows it") {
  CHECK(without_packed_refs("# sorted\n1 refs/a\n^2\n3 refs/ab\n^4\n", {"refs/a"}) == "# sorted\n3 refs/ab\n^4\n");
}

TEST_CASE("the list leaves out git's everyday files and the folders around files") {
  const FileChange added{{}, file_with("")};
  const FileChange folder{{}, {.mode = S_IFDIR | 0755}};
  CHECK(listed_paths({{"./.git/index", added},
                      {"./.git/hooks/pre-commit", added},
                      {"./empty", folder},
                      {"./full", folder},
                      {"./full/file", added},
                      {"./inner/.git", folder},
                      {"./inner/.git/HEAD", added}}) ==
        Strings{".git/hooks/pre-commit protected", "empty", "full/file", "inner/.git protected"});
}

TEST_CASE("a change that a later step reverses is no change") {
  FileChanges changes{{"./a", {file_with("1"), file_with("2")}}, {"./b", {file_with("1"), file_with("2")}}};
  add_later(changes, {{"./a", {file_with("2"), file_with("1")}}, {"./b", {file_with("2"), file_with("3")}}});
  CHECK(listed_paths(changes) == Strings{"b"});
  CHECK(changes.at("./b").before.id == blob_id("1"));
}

TEST_CASE("text is merged line by line, and binary content never") {
  CHECK(merge_text({"1\r\n2\r\n3\r\n4", "a\r\n2\r\n3\r\n4", "1\r\n2\r\n3\r\nd"}) == "a\r\n2\r\n3\r\nd");
  CHECK_FALSE(merge_text({"1\n", "a\n", "b\n"}));
  const std::string zero(1, '\0');
  CHECK_FALSE(merge_text({"1\n2\n3\n4" + zero, "a\n2\n3\n4" + zero, "1\n2\n3\nd" + zero}));
}

TEST_CASE("each file in a git folder has a role") {
  const auto [name, role] =
      GENERATE(table<std::string, GitFileRole>({{"index", GitFileRole::index},
                                                {"index.lock", GitFileRole::transient},
                                                {"refs/heads/main", GitFileRole::state},
                                                {"logs/refs/stash", GitFileRole::state},
                                                {"logs/HEAD", GitFileRole::record},
                                                {"objects/ab/cdef", GitFileRole::object},
                                                {"modules/a/b/hooks/pre-push", GitFileRole::setting},
                                                {"worktrees/a/HEAD", GitFileRole::state},
                                                {"config", GitFileRole::setting}}));
  CAPTURE(name);
  CHECK(git_file_role(name) == role);
}

}  // namespace keepup
