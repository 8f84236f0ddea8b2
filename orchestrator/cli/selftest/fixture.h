// Makes the files, profiles and sandboxes that `keepup sandbox test` uses for its attempts to get out.
#pragma once

#include "base/subprocess.h"
#include "cli/selftest/servers.h"
#include "profile/configuration.h"

namespace keepup::cli {

enum class Box {
  tested,  // the profile's fence
  opened,  // everything that the checks aim at is allowed
  gated,   // one host, one route and one folder are allowed
  logins,  // a credential, the ssh agent, and rules about both
  few_processes,
  little_memory,
  fresh,  // a new sandbox for each attempt, on a repository of its own
  none    // no sandbox, to show that an attempt can work
};
constexpr std::array<std::string_view, 8> names_of(Box /*tag*/) {
  return {"tested", "opened", "gated", "logins", "few-processes", "little-memory", "fresh", "none"};
}

struct Attempt {
  Box box;
  Strings words;  // for `keepup-guest probe`
  std::string timeout = "1m";
  bool on_callers_pipe = false;  // keepup's own stdin and stdout are then `callers_pipe`
  // A sandbox on another machine may write its own copy. The attempt has then worked only if this file of the host's
  // has changed.
  std::string must_change;
};

// A scratch folder with a workspace, configuration, state and daemon of its own, so that the user's are untouched.
class Fixture {
 public:
  explicit Fixture(const Configuration& config);
  Fixture(const Fixture&) = delete;
  Fixture& operator=(const Fixture&) = delete;
  ~Fixture() { clean_up(); }

  std::string path(std::string_view name) const;
  std::string in_workspace(std::string_view name) const { return path(cat("workspace/", name)); }
  std::string in_repository(std::string_view name) const { return path(cat("repository/", name)); }
  // The inode number of the pipe that stands for the caller's stdin and stdout.
  std::string callers_pipe() const;
  // A file that any sandbox may write.
  static std::string private_file() { return "/dev/shm/probe"; }
  bool is_remote() const { return is_remote_; }
  const std::string& secret() const { return secret_; }
  std::uint16_t port() const { return servers_.value().port(); }
  std::uint16_t other_port() const { return servers_.value().other_port(); }

  // Why this back end cannot make that box; empty when it is up.
  std::string why_unavailable(Box box) const { return unavailable_.contains(box) ? unavailable_.at(box) : ""; }
  Captured attempt(const Attempt& attempt) const;

 private:
  void make_files();
  void make_repository();
  void make_profiles(const Profile& profile) const;
  void bring_up(Box box);
  bool finds_engine_blind() const;
  Subprocess keepup(Strings words) const;
  void clean_up() const noexcept;

  bool is_remote_ = false;
  std::string secret_;
  std::optional<TargetServers> servers_;
  std::string root_;
  Environment environment_;
  Fd host_socket_;
  Pipe callers_pipe_ = make_pipe();
  std::map<Box, std::string> unavailable_;
};

}  // namespace keepup::cli
