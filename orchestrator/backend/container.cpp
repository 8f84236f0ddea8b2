#include "backend/container.h"

#include <sys/socket.h>
#include <unistd.h>

#include "backend/container_settings.h"
#include "base/digest.h"
#include "base/path.h"
#include "base/sockets.h"

namespace keepup {
namespace {

constexpr const char* state_label = "keepup.state";
constexpr const char* daemon_label = "keepup.daemon";

// The folder's identity rather than its path, which CI jobs in separate containers on one engine can share.
std::string state_label_value(const Owner& owner) {
  const FileInfo folder = file_info(child_of(owner.state_folder, ".")).value_or(FileInfo{});
  return sha256_hex(cat(owner.state_folder, ' ', folder.inode, ' ', folder.born_ns)).substr(0, 16);
}

void set_timeout(int socket, int option, time_t seconds) {
  const timeval limit{.tv_sec = seconds};
  setsockopt(socket, SOL_SOCKET, option, &limit, sizeof limit);
}

}  // namespace

Container::Container(std::shared_ptr<const Engine> engine, const SandboxPlan& plan, Image image, const Owner& owner)
    : engine_(std::move(engine)),
      image_(std::move(image)),
      name_(cat("keepup-", random_hex(6))),
      staging_(child_of(owner.folder, name_), plan) {
  const std::string socket = child_of(staging_.link_folder(), wire::link_name);
  const Fd listener = listen_unix(socket);
  try {
    const Json labels = Json::object({{state_label, state_label_value(owner)}, {daemon_label, owner.daemon}});
    id_ = engine_->create_container(name_, container_settings(plan, image_, staging_, labels));
    engine_->start_container(id_);
    await_guest(listener, plan);
    // The guest was first to connect, since nothing else has run. Nothing may be second.
    unlink(socket.c_str());
    check_mounts(plan);
  } catch (const Error&) {
    remove();
    throw;
  }
}

Container::~Container() { remove(); }

void Container::remove() noexcept {
  if (link_) link_->hang_up();
  try {
    // By name, which also finds a container whose creation was done but whose reply was lost.
    engine_->remove_container(name_);
  } catch (const std::exception&) {
    return;  // Its label lets a later daemon remove it.
  }
}

void Container::await_guest(const Fd& listener, const SandboxPlan& plan) {
  const auto deadline = Clock::now() + std::chrono::seconds(60);
  while (!wait_readable(listener.get(), Duration(500))) {
    const Json state = engine_->inspect_container(id_).value_or(Json())["State"];
    if (state["Running"].boolean() && Clock::now() < deadline) continue;
    if (wait_readable(listener.get(), {})) break;
    throw Error(
        cat("the sandbox's first process never reached keepupd (its status is ", state["ExitCode"].integer(), ")"),
        "the engine must share this machine's files, and SELinux must let a container use a mounted socket");
  }
  link_ = std::make_unique<wire::GuestLink>(accept_from(listener.get()));
  // A guest that stops reading must not hold the daemon's threads for ever.
  set_timeout(link_->fd(), SO_SNDTIMEO, 30);
  ready_ = exchange(plan.setup, std::chrono::seconds(60));
}

wire::Ready Container::exchange(const wire::ToGuest& message, Duration patience) const {
  link_->send(message);
  const auto reply = wait_readable(link_->fd(), patience) ? link_->receive() : std::nullopt;
  const auto* ready = reply ? std::get_if<wire::Ready>(&reply->message) : nullptr;
  if (ready == nullptr)
    throw Error("the sandbox ended while it was being set up",
                "raise limits.memory and limits.pids if they are very low");
  if (!ready->failure.empty()) throw Error(cat("the sandbox could not be set up: ", ready->failure), ready->hint);
  return *ready;
}

// The engine finds each source by its path, some time after keepup checked it. This proves it found the same file.
void Container::check_mounts(const SandboxPlan& plan) const {
  for (std::size_t i = 0; i < plan.mounts.size(); ++i) {
    const Mount& mount = plan.mounts[i];
    const bool staged = mount.role == MountRole::mask || mount.role == MountRole::cache;
    const std::uint64_t expected =
        staged ? file_info(staging_.source_of(mount)).value_or(FileInfo{}).inode : mount.file.inode;
    const std::uint64_t found = i < ready_.mount_inodes.size() ? ready_.mount_inodes[i] : 0;
    // The user may be unable to enter the folder that a narrowing mount is in; nor then can the command.
    const bool unreachable = found == 0 && mount_holding(plan.mounts, parent_of(mount.guest_path)) != nullptr;
    if (found != expected && !unreachable && plan.fenced()) {
      throw Error(cat(mount.guest_path, " in the sandbox is not the file that keepup checked"),
                  "run again if it was just replaced; otherwise the engine does not see this machine's files");
    }
  }
}

Strings Container::unenforced_limits(const Profile& profile) const {
  const Limits& limits = profile.limits;
  const auto dropped = [](std::int64_t wanted, std::int64_t applied) {
    return wanted > 0 && (applied == 0 || applied > wanted);
  };
  Strings keys;
  if (dropped(limits.memory, ready_.memory)) keys.emplace_back("limits.memory");
  if (dropped(limits.pids, ready_.pids)) keys.emplace_back("limits.pids");
  if (limits.cpus > 0 && !ready_.cpu_limited) keys.emplace_back("limits.cpus");
  for (const std::string& key : keys) {
    const Setting& setting = profile.setting(key);
    if (setting.layer == Layer::built_in) continue;
    throw Error(cat(setting.place, ": the engine did not apply ", key, " ", setting.value),
                "enable that cgroup controller for the engine, or drop the limit");
  }
  return keys;
}

bool Container::has_ended() const { return wait_readable(link_->fd(), {}); }

bool Container::still_fits(const SandboxPlan& plan) {
  try {
    ready_.mount_inodes = exchange(wire::Recheck{}, std::chrono::seconds(2)).mount_inodes;
    check_mounts(plan);
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool Container::ran_out_of_memory() const {
  try {
    // The engine learns of the death a moment after the link closes.
    for (int tries = 0; tries < 20; ++tries, usleep(25'000)) {
      const Json state = engine_->inspect_container(id_).value_or(Json())["State"];
      if (!state["Running"].boolean()) return state["OOMKilled"].boolean();
    }
    return false;
  } catch (const Error&) {
    return false;
  }
}

void remove_leftovers(const Engine& engine, const Owner& owner,
                      const std::function<bool(const std::string&)>& is_live) {
  for (const Json& container : engine.containers_labelled(cat(state_label, '=', state_label_value(owner)))) {
    if (!is_live(container["Labels"][daemon_label].text())) engine.remove_container(container["Id"].text());
  }
}

}  // namespace keepup
