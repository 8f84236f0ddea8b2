#include "backend/container.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>

#include "backend/seccomp.h"
#include "base/digest.h"
#include "base/path.h"
#include "base/sockets.h"

namespace keepup {
namespace {

// The user may be unable to enter the folder that a narrowing mount is in; nor then can the command, unless it may
// change that folder's mode.
bool is_barred(const SandboxPlan& plan, const Mount& mount) {
  bool in_a_mount = false;
  for (std::string above = parent_of(mount.guest_path); above != "/"; above = parent_of(above)) {
    if (mount_holding(plan.mounts, above) == nullptr) break;
    in_a_mount = true;
    const auto folder = best_effort::file_info(above);
    if (folder && folder->owner == plan.host.user.uid && (folder->mode & S_IXUSR) == 0) return false;
  }
  return in_a_mount;
}

}  // namespace

Container::Container(const Backend& backend, const SandboxPlan& plan, Image image, const Owner& owner)
    : Container(backend, plan, std::move(image), owner, cat("keepup-", random_hex(6))) {}

Container::Container(const Backend& backend, const SandboxPlan& plan, Image image, const Owner& owner,
                     const std::string& name)
    : image_(std::move(image)),
      staging_(child_of(owner.folder, name), plan),
      enclosure_(backend.enclosure(name, owner)) {
  const std::string socket = child_of(staging_.link_folder(), wire::link_name);
  const Fd listener = listen_unix(socket);
  enclosure_->start(plan, image_, staging_);
  await_guest(listener, plan);
  // The guest was first to connect, since nothing else has run. Nothing may be second.
  unlink(socket.c_str());
  check_mounts(plan);
  // Under another runtime, what connects is a part of that runtime.
  if (!plan.setup.other_runtime && keeps_inodes()) guest_ = GuestProcess(link_->fd());
}

void Container::abandon() const {
  link_->hang_up();
  guest_.kill();
}

void Container::end() const {
  link_->hang_up();
  if (!guest_.kill() || !guest_.await_end(std::chrono::seconds(10))) enclosure_->kill();
}

void Container::await_guest(const Fd& listener, const SandboxPlan& plan) {
  wire::Setup setup = plan.setup;
  setup.filters = compile_filters(plan);
  const auto deadline = Clock::now() + std::chrono::seconds(60);
  while (!wait_readable(listener.get(), Duration(500))) {
    enclosure_->require_running();
    if (Clock::now() > deadline)
      throw Error("the sandbox's first process has not reached keepupd in a minute",
                  "check the machine's load, and run again");
  }
  link_ = std::make_unique<wire::GuestLink>(accept_from(listener.get()));
  // A guest that stops reading must not hold the daemon's threads for ever.
  const timeval patience{.tv_sec = 5};
  setsockopt(link_->fd(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  ready_ = exchange(setup, enclosure_->cgroup_doors(), std::chrono::seconds(60));
}

wire::Ready Container::exchange(const wire::ToGuest& message, const std::vector<int>& fds, Duration patience) const {
  link_->send(message, fds);
  const auto reply = wait_readable(link_->fd(), patience) ? link_->receive() : std::nullopt;
  const auto* ready = reply ? std::get_if<wire::Ready>(&reply->message) : nullptr;
  if (ready == nullptr)
    throw Error("the sandbox ended while it was being set up",
                "raise limits.memory and limits.pids if they are very low");
  if (!ready->failure.empty()) {
    const std::string remedy = enclosure_->setup_remedy();
    throw Error(cat("the sandbox could not be set up: ", ready->failure), remedy.empty() ? ready->hint : remedy);
  }
  return *ready;
}

// The engine finds each source by its path, some time after keepup checked it. This proves it found the same file.
void Container::check_mounts(const SandboxPlan& plan) const {
  const bool by_host = plan.setup.other_runtime && !keeps_inodes();
  for (std::size_t i = 0; i < plan.mounts.size(); ++i) {
    const Mount& mount = plan.mounts[i];
    const bool staged = mount.role == MountRole::mask || mount.role == MountRole::cache;
    const std::uint64_t expected =
        staged ? best_effort::file_info(staging_.source_of(mount)).value_or(FileInfo{}).inode : mount.file.inode;
    const std::uint64_t inside = i < ready_.mount_inodes.size() ? ready_.mount_inodes[i] : 0;
    // Where the guest's numbers mean nothing, all that can be done is to look at the host again.
    const std::uint64_t found =
        by_host ? best_effort::file_info(staging_.source_of(mount)).value_or(FileInfo{}).inode : inside;
    const bool unreachable = !by_host && found == 0 && is_barred(plan, mount);
    if (found != expected && !unreachable && plan.fenced()) {
      throw Error(cat(mount.guest_path, " in the sandbox is not the file that keepup checked"),
                  "run again if it was just replaced; otherwise the engine cannot see this machine's files, so use "
                  "--backend process");
    }
  }
}

Strings Container::dropped_limits(const Limits& limits) const {
  const auto dropped = [](std::int64_t wanted, std::int64_t applied) {
    return wanted > 0 && (applied == 0 || applied > wanted);
  };
  Strings keys;
  if (dropped(limits.memory, ready_.memory)) keys.emplace_back("limits.memory");
  if (dropped(limits.pids, ready_.pids)) keys.emplace_back("limits.pids");
  if (dropped(std::llround(limits.cpus * 1e5), std::max<std::int64_t>(ready_.cpu_share - 1, 0)))
    keys.emplace_back("limits.cpus");
  return keys;
}

bool Container::keeps_inodes() const {
  return ready_.link_inode == best_effort::file_info(staging_.link_folder()).value_or(FileInfo{}).inode;
}

bool Container::has_ended() const { return wait_readable(link_->fd(), {}); }

bool Container::still_fits(const SandboxPlan& plan) {
  try {
    ready_.mount_inodes = exchange(wire::Recheck{}, {}, std::chrono::seconds(2)).mount_inodes;
    check_mounts(plan);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace keepup
