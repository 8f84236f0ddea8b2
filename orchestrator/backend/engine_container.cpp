#include "backend/engine_container.h"

#include <poll.h>
#include <unistd.h>

#include "backend/container_settings.h"
#include "backend/unremoved.h"
#include "base/file_memo.h"
#include "base/scope_exit.h"

namespace keepup {
namespace {

constexpr std::string_view volume_infix = "-files-";

void remove_or_remember(const Engine& engine, const std::string& name) {
  try {
    has_text(name, volume_infix) ? engine.remove_volume(name) : engine.remove_container(name);
  } catch (const Error&) {
    Unremoved::add(engine.key(), name);
  }
}

// The engine's security options. Docker takes ten milliseconds to list them, so they are kept until its socket is
// replaced. Podman takes far longer, and is not asked.
Strings own_security_options(const Engine& engine) {
  static FileMemo<Strings> memo;
  if (engine.traits().is_podman) return {};
  return memo.get(engine.key(), {engine.address().socket}, [&] { return engine.info().security_options; });
}

}  // namespace

EngineContainer::EngineContainer(Engine engine, std::string name, const Owner& owner)
    : engine_(std::move(engine)), name_(std::move(name)), labels_(owner.labels()) {}

// Removes the container by name, which also finds a container whose creation was done but whose reply was lost. One
// whose creation timed out may appear later still.
EngineContainer::~EngineContainer() {
  await_start();
  // The guest is already leaving, and to kill it Docker would start one more program. Podman's wait is a slow poll.
  if (!id_.empty() && !engine_.traits().is_podman)
    engine_.await_stop(id_, std::chrono::seconds(is_service_ ? 5 : 1), is_service_);
  remove_or_remember(engine_, name_);
  if (id_.empty()) Unremoved::add(engine_.key(), name_);
  for (const std::string& volume : volumes_) remove_or_remember(engine_, volume);
}

std::string EngineContainer::own_volume(std::size_t number) {
  return *volumes_.insert(cat(name_, volume_infix, number)).first;
}

void EngineContainer::start(const SandboxPlan& plan, const RuntimeFolder& runtime, const Settings& settings,
                            const StartOptions& options) {
  require_runtime(plan.profile);
  is_service_ = !plan.service.empty();
  if (is_service_) labels_["keepup.service"] = plan.service;
  try {
    start_within_means(plan, runtime, settings, options);
  } catch (const Error& error) {
    if (plan.profile.runtime.empty() || !has_text(lower(error.what()), "runtime")) throw;
    throw Error(cat(plan.profile.setting("runtime").place, ": ", error.what()),
                "use a runtime that 'docker info' lists");
  }
}

// An engine drops most limits that it cannot apply, but without the cpu controller it refuses the container. The
// guest reads back what was applied, so going on without that limit hides nothing.
void EngineContainer::start_within_means(const SandboxPlan& plan, const RuntimeFolder& runtime,
                                         const Settings& settings, const StartOptions& options) {
  const Strings security = security_options(plan, own_security_options(engine_), runtime, engine_.traits());
  try {
    id_ = engine_.create_container(name_, settings(plan, security));
    if (options.before_start) options.before_start();
    start_until(options.sign_of_life);
  } catch (const Error& error) {
    constexpr std::array no_controller{"*nanocpus can not be set*", "*controller*cpu*not available*", "*cpu.max*"};
    if (plan.profile.limits.cpus == 0 || !matches_any(no_controller, lower(error.what()))) throw;
    engine_.remove_container(name_);
    id_.clear();
    SandboxPlan unlimited = plan;
    unlimited.profile.limits.cpus = 0;
    start_within_means(unlimited, runtime, settings, options);
  }
}

void EngineContainer::start_until(int sign_of_life) {
  const auto replied = std::make_shared<Event>();
  starting_ = std::async(std::launch::async, [this, replied] {
    const ScopeExit tell([&] { replied->set(); });
    engine_.start_container(id_);
  });
  std::array<pollfd, 2> waiting{{{replied->fd(), POLLIN, 0}, {sign_of_life, POLLIN, 0}}};
  poll(waiting.data(), waiting.size(), -1);
  if (waiting[0].revents != 0 || waiting[1].revents == 0) starting_.get();
}

void EngineContainer::await_start() const {
  if (starting_.valid()) starting_.wait();
}

ContainerState EngineContainer::state() const {
  await_start();
  return engine_.container_state(id_);
}

// Podman takes no notice of a runtime in the request.
void EngineContainer::require_runtime(const Profile& profile) const {
  if (profile.runtime.empty() || !engine_.traits().is_podman || engine_.info().default_runtime == profile.runtime)
    return;
  throw Error(cat(profile.setting("runtime").place, ": Podman cannot choose the runtime ", profile.runtime,
                  " for one container"),
              "make it the default in containers.conf");
}

bool EngineContainer::ran_out_of_memory() const {
  try {
    // The engine learns of the death a moment after the link closes.
    for (int tries = 0; tries < 20; ++tries, usleep(25'000)) {
      if (const ContainerState now = state(); !now.running) return now.ran_out_of_memory;
    }
    return false;
  } catch (const Error&) {
    return false;
  }
}

void remove_leftover_containers(const Engine& engine, const Owner& owner, const IsLive& is_live) {
  for (const std::string& name : Unremoved::take(engine.key())) remove_or_remember(engine, name);
  for (Labelled& container : engine.containers_labelled(owner.selector())) {
    if (!is_live(container.labels[Owner::daemon_label])) engine.remove_container(container.id);
  }
  for (Labelled& volume : engine.volumes_labelled(owner.selector())) {
    if (!is_live(volume.labels[Owner::daemon_label])) remove_or_remember(engine, volume.id);
  }
}

bool has_unremoved_containers(const Engine& engine) { return Unremoved::any(engine.key()); }

}  // namespace keepup
