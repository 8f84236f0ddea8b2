#include "plan/fence.h"

#include "catch.h"
#include "fixtures.h"

using namespace keepup;

namespace {

Fence sample_fence() {
  return {{SandboxMode::workspace_write, true},
          {mount("/docs", Access::read_only, MountRole::extra),
           {HostPath("/state/cache"), GuestPath("/home/me/.cache"), Access::read_write, MountRole::cache},
           mount("/usr", Access::read_only, MountRole::toolchain),
           mount("/w", Access::read_write, MountRole::workspace),
           mount("/w/.git", Access::read_only, MountRole::git),
           mount("/w/.git/objects", Access::read_write, MountRole::git),
           mount("/w/keys", Access::read_only, MountRole::mask)},
          {.hidden = {"/w/keys"}, .hidden_patterns = {"/w/*.pem"}, .guarded = {"/w/.git", "/w/.vscode"}}};
}

}  // namespace

TEST_CASE("the innermost mount holds a path") {
  const Fence fence = sample_fence();
  CHECK(fence.mount_of("/w/src/a.c")->role == MountRole::workspace);
  CHECK(fence.mount_of("/w/.git/config")->role == MountRole::git);
  CHECK(fence.mount_of("/w/.git/objects/ab")->is_writable());
  CHECK(fence.mount_of("/elsewhere") == nullptr);
}

TEST_CASE("a mount does not hold a neighbour whose name starts with its own") {
  const Fence fence = sample_fence();
  CHECK(fence.mount_of("/w2") == nullptr);
  CHECK(fence.mount_of("/w/.gitignore")->role == MountRole::workspace);
}

TEST_CASE("mounts may be given to a fence in any order") {
  const Fence fence(
      {}, {mount("/w/b", Access::read_only, MountRole::guard), mount("/w", Access::read_write, MountRole::workspace)});
  CHECK(fence.may_write("/w/a"));
  CHECK_FALSE(fence.may_write("/w/b/c"));
}

TEST_CASE("an empty fence grants nothing") {
  const Fence fence;
  CHECK(fence.is_boundary());
  CHECK_FALSE(fence.may_read("/w"));
  CHECK_FALSE(fence.may_write("/w"));
  CHECK(fence.writable_roots().empty());
}

TEST_CASE("each write has one fate") {
  const auto fate = [fence = sample_fence()](const char* path) { return fence.write_fate(GuestPath(path)); };
  CHECK(fate("/w/new") == WriteFate::open);
  CHECK(fate("/w/.git/hooks/pre-commit") == WriteFate::held);
  CHECK(fate("/docs/page") == WriteFate::held);
  CHECK(fate("/w/keys/id") == WriteFate::hidden);
  CHECK(fate("/usr/bin/ls") == WriteFate::not_ours);
  CHECK(fate("/home/me/.cache/pip") == WriteFate::not_ours);
  CHECK(fate("/tmp/scratch") == WriteFate::unmounted);
}

TEST_CASE("a protected path that does not exist yet can be written, but not freely") {
  const Fence fence = sample_fence();
  CHECK(fence.may_write("/w/.vscode/tasks.json"));
  CHECK_FALSE(fence.may_write_freely("/w/.vscode/tasks.json"));
  CHECK(fence.may_write_freely("/w/src/main.c"));
}

TEST_CASE("the host's own cache is not readable where the project's is mounted") {
  const Fence fence = sample_fence();
  CHECK_FALSE(fence.may_read("/home/me/.cache/token"));
  CHECK(fence.may_read("/usr/include/stdio.h"));
}

TEST_CASE("a folder with a mask in it cannot be read whole") {
  const Fence fence = sample_fence();
  CHECK(fence.may_read("/w"));
  CHECK_FALSE(fence.may_read_beneath("/w"));
  CHECK(fence.may_read_beneath("/w/src"));
  CHECK_FALSE(fence.may_read_beneath("/elsewhere"));
}

TEST_CASE("a pattern hides files that have no mask yet") {
  const Fence fence = sample_fence();
  CHECK(fence.is_hidden("/w/later.pem"));
  CHECK_FALSE(fence.is_masked("/w/later.pem"));
  CHECK(fence.is_hidden("/w/keys/id"));
  CHECK(fence.is_masked("/w/keys/id"));
  CHECK_FALSE(fence.is_hidden("/w/later.txt"));
}

TEST_CASE("an answer for a folder stops at a mount or a protected path") {
  const Fence fence = sample_fence();
  CHECK(fence.widest_answer(GuestPath("/docs/a/b")) == "/docs");
  CHECK(fence.widest_answer(GuestPath("/w/.vscode/tasks.json")) == "/w/.vscode");
  CHECK(fence.widest_answer(GuestPath("/w/.git/hooks/x")) == "/w/.git");
}

TEST_CASE("only folders that the user named are writable roots") {
  CHECK(sample_fence().writable_roots() == Strings{"/w"});
}

TEST_CASE("the mode says which calls are held") {
  CHECK(FenceMode{SandboxMode::read_only, true}.held_calls() == HeldCalls::all_writes);
  CHECK(FenceMode{SandboxMode::workspace_write, true}.held_calls() == HeldCalls::path_writes);
  CHECK(FenceMode{SandboxMode::workspace_write, false}.held_calls() == HeldCalls::set_id);
  CHECK(FenceMode{SandboxMode::full_access, true}.held_calls() == HeldCalls::none);
}

TEST_CASE("git's files are admitted only where the workspace is writable and writes are held") {
  CHECK(FenceMode{SandboxMode::workspace_write, true}.admits_git_files());
  CHECK_FALSE(FenceMode{SandboxMode::workspace_write, false}.admits_git_files());
  CHECK_FALSE(FenceMode{SandboxMode::read_only, true}.admits_git_files());
  CHECK_FALSE(FenceMode{SandboxMode::full_access, true}.admits_git_files());
}

TEST_CASE("a guest path does not pass for a host path or for text") {
  STATIC_REQUIRE_FALSE(std::is_convertible_v<GuestPath, std::string>);
  STATIC_REQUIRE_FALSE(std::is_constructible_v<HostPath, GuestPath>);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<HostPath, GuestPath>);
  CHECK(same_path_on_host(GuestPath("/a/b").parent().child("c")).str() == "/a/c");
}
