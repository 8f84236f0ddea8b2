#include "backend/running_sandbox.h"

#include <cmath>

#include "backend/runtime_folder.h"
#include "backend/seccomp.h"
#include "base/random.h"
#include "profile/project/interpolation.h"

namespace keepup {

RunningSandbox::RunningSandbox(const Backend& backend, const SandboxPlan& plan, Image image, const Owner& owner,
                               const Progress& progress)
    : image_(std::move(image)),
      user_name_(plan.setup.keeps_user ? "" : name_inside(plan)),
      fills_in_variables_(!plan.profile.devcontainer.empty()),
      instance_(backend.make_instance(cat("keepup-", random_hex(6)), owner, plan.is_remote())) {
  wire::Setup setup = plan.setup;
  setup.filters = compile_filters(setup.keeps_user ? HeldCalls::none : plan.fence.held_calls(), setup.has_engine);
  link_ = std::make_unique<wire::GuestLink>(instance_->start(plan, image_, progress));
  instance_->adjust(setup);
  for (const auto& [path, mount] : instance_->take_mounts()) link_->send(wire::Attach{path.str()}, {mount.get()});
  ready_ = exchange(setup, instance_->cgroup_procs_files(), std::chrono::seconds(60));
  instance_->verify(plan, ready_);
  instance_->complete(image_, ready_);
  append_all(ready_.missing_features, instance_->missing_features());
}

std::string RunningSandbox::cause_of_end() const {
  std::string failure = link_->untyped().failure();
  return failure.empty() ? instance_->cause_of_end() : failure;
}

void RunningSandbox::abandon() const {
  link_->hang_up();
  instance_->kill();
}

void RunningSandbox::end() const {
  link_->hang_up();
  instance_->end();
}

wire::Ready RunningSandbox::exchange(const wire::ToGuest& message, const std::vector<int>& fds,
                                     Duration patience) const {
  link_->send(message, fds);
  const auto reply = wait_readable(link_->fd(), patience) ? link_->receive() : std::nullopt;
  const auto* ready = reply ? std::get_if<wire::Ready>(&reply->message) : nullptr;
  if (ready == nullptr) {
    // A spare that has gone is simply not used.
    const std::string cause = std::holds_alternative<wire::Setup>(message) ? cause_of_end() : "";
    throw Error(cat("the sandbox ended while it was being set up", cause.empty() ? "" : ": ", cause),
                "raise limits.memory and limits.pids if they are very low");
  }
  if (!ready->failure.empty()) {
    const std::string remedy = instance_->setup_remedy();
    throw Error(cat("the sandbox could not be set up: ", ready->failure), remedy.empty() ? ready->hint : remedy);
  }
  return *ready;
}

Strings RunningSandbox::dropped_limits(const Limits& limits) const {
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

Strings RunningSandbox::require_limits(const Profile& profile) const {
  Strings keys = dropped_limits(profile.limits);
  for (const std::string& key : keys) {
    if (const Setting& setting = profile.setting(key); setting.layer != Layer::built_in) {
      throw Error(
          cat(setting.place, ": the back end did not apply ", key, ' ', setting.value),
          profile.backend == BackendKind::kubernetes
              ? "drop the limit; a pod's processes can be limited only by its node's podPidsLimit"
              : "it needs that cgroup controller, which an ordinary user has only under cgroup v2 with delegation; "
                "or drop the limit");
    }
  }
  return keys;
}

Environment RunningSandbox::variables_for(const Environment& own, const std::string& folder) const {
  Environment of_image = image_.variables;
  of_image.emplace("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
  if (!user_name_.empty()) of_image["USER"] = of_image["LOGNAME"] = user_name_;
  if (own.contains("HOME")) of_image["HOME"] = own.at("HOME");
  of_image["PWD"] = folder;
  Environment variables = of_image;
  for (const auto& [name, value] : own)
    variables[name] =
        fills_in_variables_ && has_text(value, "${containerEnv:") ? with_image_variables(value, of_image) : value;
  return variables;
}

bool RunningSandbox::has_ended() const { return wait_readable(link_->fd(), {}); }

bool RunningSandbox::still_fits(const SandboxPlan& plan) {
  // A remote one has no mount that could have changed, and its first sync shows whether it is alive.
  if (plan.is_remote()) return !has_ended();
  try {
    ready_.mount_inodes = exchange(wire::Recheck{}, {}, std::chrono::seconds(2)).mount_inodes;
    instance_->verify(plan, ready_);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace keepup
