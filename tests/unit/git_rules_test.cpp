#include <fcntl.h>
#include <unistd.h>

#include "catch.h"
#include "fixtures.h"
#include "git/everyday_writes.h"
#include "git/replacements.h"
#include "git/traces.h"
#include "writes/git_guard.h"

using namespace keepup;

namespace {

// A workspace with the bare bones of a `.git`, fenced as under workspace-write.
struct Repository {
  Repository() {
    scratch.write("w/.git/HEAD", "ref: refs/heads/main\n");
    caller.folders.state = scratch.path("state");
    plan.workspace = HostPath(scratch.path("w"));
    plan.host.git.git_folders = {scratch.path("w/.git")};
    plan.host.user = {geteuid(), getegid()};
    Mount git = mount(scratch.path("w/.git"), Access::read_only, MountRole::git);
    git.file = file_info(git.host_path).value_or(FileInfo{});
    plan.fence = Fence({SandboxMode::workspace_write, true}, {git});
  }

  std::string in_git(const char* name) const { return scratch.path(cat("w/.git/", name)); }

  bool admits(wire::WriteOp op, const char* name, int flags = O_WRONLY) {
    return guard.admits({.op = op, .path = in_git(name), .flags = flags}, in_git(name),
                        locate(plan, GuestPath(in_git(name))));
  }

  void take_lock(const char* name, std::uint64_t command) {
    scratch.write(cat("w/.git/", name), "");
    guard.performed({.command = command, .path = in_git(name), .flags = O_CREAT | O_EXCL},
                    locate(plan, GuestPath(in_git(name))));
  }

  Scratch scratch;
  Caller caller;
  SandboxPlan plan;
  GitGuard guard{plan, caller};
};

}  // namespace

TEST_CASE("a path belongs to the innermost git folder") {
  const GitLayout layout{.git_folders = {"/w/.git", "/w/.git/modules/lib"}};
  CHECK(git_place(layout, "/w/.git/refs/heads/main").name == "refs/heads/main");
  CHECK(git_place(layout, "/w/.git/modules/lib/config").folder == "/w/.git/modules/lib");
  CHECK(git_place(layout, "/w/src/config").folder.empty());
}

TEST_CASE("a linked worktree's folder is known before it exists") {
  const GitPlace place = git_place({.git_folders = {"/w/.git"}}, "/w/.git/worktrees/new/HEAD");
  CHECK(place.is_linked);
  CHECK(place.name == "HEAD");
}

TEST_CASE("only a worktree that the sandbox could delete anyway may be removed") {
  GitWrite removal{GitWrite::Op::unlink, {"/w/.git/worktrees/other", "gitdir", true}};
  CHECK(dismantles_worktree(removal.op, removal.place));
  CHECK_FALSE(is_everyday_write(removal));
  removal.is_disposable = true;
  CHECK(is_everyday_write(removal));
}

TEST_CASE("a branch named config is not the settings") {
  CHECK(is_lock_of_checked_git_file("config.lock"));
  CHECK(is_lock_of_checked_git_file("config.worktree.lock"));
  CHECK_FALSE(is_lock_of_checked_git_file("refs/heads/config.lock"));
  CHECK_FALSE(is_checked_git_file("refs/heads/config"));
}

TEST_CASE_METHOD(Repository, "HEAD may become a branch or a commit, and nothing else") {
  const std::string head = in_git("HEAD");
  CHECK(objections_to_replacing(head, "", "ref: refs/heads/main\n", caller).empty());
  CHECK(objections_to_replacing(head, "", std::string(40, 'a'), caller).empty());
  CHECK(objections_to_replacing(head, "", "broken", caller).size() == 1);
}

TEST_CASE_METHOD(Repository, "a new remote is harmless in the repository's settings, and not in a worktree's") {
  const std::string remote = "[remote \"up\"]\nurl = https://a.test\n";
  CHECK(objections_to_replacing(in_git("config"), "", remote, caller).empty());
  CHECK(objections_to_replacing(in_git("config.worktree"), "", remote, caller).size() == 1);
}

TEST_CASE_METHOD(Repository, "an upstream cannot be redirected in two steps") {
  const auto follows = [](const char* remote) { return cat("[branch \"main\"]\nremote = ", remote, '\n'); };
  CHECK(objections_to_replacing(in_git("config"), "", follows("other"), caller).empty());
  note_replacement(in_git("config"), follows("origin"), "", caller);
  CHECK(objections_to_replacing(in_git("config"), "", follows("other"), caller).size() == 1);
  CHECK(objections_to_replacing(in_git("config"), "", follows("origin"), caller).empty());
}

TEST_CASE_METHOD(Repository, "a worktree's gitdir has to name one .git file") {
  const std::string folder = in_git("worktrees/new");
  CHECK(pointer_named_by(cat(in_git(""), "../.git\n"), folder) == scratch.path("w/.git"));
  CHECK(pointer_named_by(scratch.path("gone/.git\n"), folder) == "");
  CHECK_FALSE(pointer_named_by(scratch.path("w/.bashrc\n"), folder));
  CHECK_FALSE(pointer_named_by(cat(scratch.path("w/a\n"), scratch.path("w/.git")), folder));
}

TEST_CASE_METHOD(Repository, "a rebase runs commands by an exec line or a strategy of its own") {
  scratch.write("w/.git/rebase-merge/git-rebase-todo", "pick 1234 exec\n# exec true\n");
  scratch.write("w/.git/rebase-merge/strategy", "ort\n");
  CHECK_FALSE(rebase_runs_commands(in_git("")));
  scratch.write("w/.git/rebase-merge/strategy", "mine\n");
  CHECK(rebase_runs_commands(in_git("")));
  scratch.write("w/.git/rebase-merge/strategy", "");
  scratch.write("w/.git/sequencer/todo", "\tx touch file\r\n");
  CHECK(rebase_runs_commands(in_git("")));
}

TEST_CASE_METHOD(Repository, "a commit changes the history's stamps, and an edit does not") {
  const HistoryStamps before = history_stamps(plan.workspace, plan.host.git);
  scratch.write("w/file", "edited");
  CHECK(history_stamps(plan.workspace, plan.host.git) == before);
  scratch.write("w/.git/COMMIT_EDITMSG", "message");
  CHECK(history_stamps(plan.workspace, plan.host.git) != before);
}

TEST_CASE_METHOD(Repository, "git's everyday files need no answer, and what it obeys does") {
  for (const char* name : {"index.lock", "ORIG_HEAD", "packed-refs.new"}) CHECK(admits(wire::WriteOp::open, name));
  for (const char* name : {"config", "commondir", "hooks", "HEAD"}) CHECK_FALSE(admits(wire::WriteOp::open, name));
}

TEST_CASE_METHOD(Repository, "no link is made in .git unasked") {
  CHECK(admits(wire::WriteOp::open, "ORIG_HEAD"));
  CHECK_FALSE(admits(wire::WriteOp::symlink, "ORIG_HEAD"));
  CHECK_FALSE(admits(wire::WriteOp::link, "ORIG_HEAD"));
}

TEST_CASE_METHOD(Repository, "the index may be replaced and not removed") {
  CHECK(admits(wire::WriteOp::rename, "index"));
  CHECK_FALSE(admits(wire::WriteOp::unlink, "index"));
}

TEST_CASE_METHOD(Repository, "a sandbox may touch only the lock on the settings that it created") {
  CHECK(admits(wire::WriteOp::open, "config.lock", O_CREAT | O_EXCL));
  CHECK_FALSE(admits(wire::WriteOp::open, "config.lock", O_CREAT));
  scratch.write("w/.git/config.lock", "");
  CHECK_FALSE(admits(wire::WriteOp::unlink, "config.lock"));
  take_lock("config.lock", 1);
  CHECK(admits(wire::WriteOp::unlink, "config.lock"));
}

TEST_CASE_METHOD(Repository, "the locks of a command that was killed are removed, and no other's") {
  take_lock("index.lock", 1);
  take_lock("HEAD.lock", 2);
  guard.remove_locks(1);
  CHECK_FALSE(exists(in_git("index.lock")));
  CHECK(exists(in_git("HEAD.lock")));
}

TEST_CASE_METHOD(Repository, "under read-only, even git's everyday files are asked about") {
  CHECK(admits(wire::WriteOp::open, "ORIG_HEAD"));
  plan.fence.sandbox = SandboxMode::read_only;
  CHECK_FALSE(admits(wire::WriteOp::open, "ORIG_HEAD"));
}
