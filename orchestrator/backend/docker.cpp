#include <unistd.h>

#include <mutex>

#include "backend/backend.h"
#include "backend/backend_cache.h"  // declares this back end
#include "backend/container_settings.h"
#include "backend/image.h"
#include "backend/local_instance.h"
#include "base/file_memo.h"
#include "plan/description.h"

namespace keepup {
namespace {

constexpr const char* state_label = "keepup.state";
constexpr const char* daemon_label = "keepup.daemon";

// Containers of this daemon that may have outlived their instance, by the engine's socket.
class Unremoved {
 public:
  static void add(const std::string& socket, const std::string& name) {
    const std::lock_guard lock(mutex);
    names[socket].push_back(name);
  }

  static Strings take(const std::string& socket) {
    const std::lock_guard lock(mutex);
    return std::exchange(names[socket], {});
  }

  static bool any(const std::string& socket) {
    const std::lock_guard lock(mutex);
    return !names[socket].empty();
  }

 private:
  static inline std::mutex mutex;
  static inline std::map<std::string, Strings> names;
};

void remove_or_remember(const Engine& engine, const std::string& name) {
  try {
    engine.remove_container(name);
  } catch (const Error&) {
    Unremoved::add(engine.socket(), name);
  }
}

bool has_selinux(const EngineInfo& info) { return contains(info.security_options, "name=selinux"); }

Error cannot_see_files(const std::string& symptom) {
  return Error(cat("the engine cannot see this machine's files: ", symptom),
               "it may run in a VM or outside this container; give it the workspace, keepup's programs and its state "
               "folder at the same paths, or use --backend process");
}

// The engine's security options. Docker takes ten milliseconds to list them, so they are kept until its socket is
// replaced. Podman takes far longer, and is not asked.
Strings own_security_options(const Engine& engine) {
  static FileMemo<Strings> memo;
  if (engine.traits().is_podman) return {};
  return memo.get(engine.socket(), {engine.socket()}, [&] { return engine.info().security_options; });
}

class DockerInstance : public LocalInstance {
 public:
  DockerInstance(Engine engine, std::string name, const Owner& owner)
      : LocalInstance(owner.folder.child(name)),
        engine_(std::move(engine)),
        name_(std::move(name)),
        labels_{{state_label, owner.state_label()}, {daemon_label, owner.daemon}} {}

  // Removes the container by name, which also finds a container whose creation was done but whose reply was lost. One
  // whose creation timed out may appear later still.
  ~DockerInstance() override {
    // The guest is already leaving, and to kill it Docker would start one more program. Podman's wait is a slow poll.
    if (!id_.empty() && !engine_.traits().is_podman)
      engine_.await_stop(id_, std::chrono::seconds(is_service_ ? 5 : 1), is_service_);
    remove_or_remember(engine_, name_);
    if (id_.empty()) Unremoved::add(engine_.socket(), name_);
  }

  void launch(const SandboxPlan& plan, const Image& image, const RuntimeFolder& runtime) override {
    require_runtime(plan.profile);
    is_service_ = !plan.service.empty();
    if (is_service_) labels_["keepup.service"] = plan.service;
    try {
      start_within_means(plan, image, runtime);
    } catch (const Error& error) {
      const std::string said = lower(error.what());
      if (has_text(said, "source path does not exist") || has_text(said, "statfs"))
        throw cannot_see_files(error.what());
      if (!plan.profile.runtime.empty() && has_text(said, "runtime")) {
        throw Error(cat(plan.profile.setting("runtime").place, ": ", error.what()),
                    "use a runtime that 'docker info' lists");
      }
      throw;
    }
  }

  std::string id() const override { return id_; }

  void require_running() const override {
    const ContainerState now = state();
    if (now.running) return;
    const std::int64_t status = now.exit_code;
    if (status == wire::link_missing) throw cannot_see_files("keepupd's socket is missing inside");
    if (status == wire::link_forbidden && has_selinux(engine_.info())) {
      throw Error("SELinux does not let the container use keepupd's socket, even with label=disable",
                  "use --backend process; keepup will not relabel your files");
    }
    throw Error(cat("the sandbox's first process never reached keepupd (its status is ", status, ")"),
                "the engine must run on this kernel, and its runtime must let a container use a mounted socket (for "
                "gVisor, --host-uds=open)");
  }

  bool ran_out_of_memory() const override {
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

  void kill_from_outside() override {
    engine_.kill_container(id_);
    const auto deadline = Clock::now() + std::chrono::seconds(10);
    while (state().running) {
      if (Clock::now() > deadline) throw Error("the engine still has its container running");
      usleep(5'000);
    }
  }

 private:
  // An engine drops most limits that it cannot apply, but without the cpu controller it refuses the container. The
  // guest reads back what was applied, so going on without that limit hides nothing.
  void start_within_means(const SandboxPlan& plan, const Image& image, const RuntimeFolder& runtime) {
    const Strings security = security_options(own_security_options(engine_), runtime, engine_.traits());
    try {
      id_ = engine_.create_container(name_,
                                     container_settings(plan, image, runtime, engine_.traits(), security, labels_));
      engine_.start_container(id_);
    } catch (const Error& error) {
      constexpr std::array no_controller{"*nanocpus can not be set*", "*controller*cpu*not available*", "*cpu.max*"};
      if (plan.profile.limits.cpus == 0 || !matches_any(no_controller, lower(error.what()))) throw;
      engine_.remove_container(name_);
      id_.clear();
      SandboxPlan unlimited = plan;
      unlimited.profile.limits.cpus = 0;
      start_within_means(unlimited, image, runtime);
    }
  }

  ContainerState state() const { return engine_.container_state(id_); }

  // Podman takes no notice of a runtime in the request.
  void require_runtime(const Profile& profile) const {
    if (profile.runtime.empty() || !engine_.traits().is_podman || engine_.info().default_runtime == profile.runtime)
      return;
    throw Error(cat(profile.setting("runtime").place, ": Podman cannot choose the runtime ", profile.runtime,
                    " for one container"),
                "make it the default in containers.conf");
  }

  const Engine engine_;
  std::string name_;
  std::map<std::string, std::string> labels_;
  std::string id_;
  bool is_service_ = false;
};

class DockerBackend : public Backend {
 public:
  explicit DockerBackend(const EngineAddress& address) : engine_(address) {}

  std::string key() const override { return engine_.socket(); }

  wire::EngineDescription describe() const override {
    const EngineInfo info = engine_.info();
    return {.name = engine_.traits().is_podman ? "podman" : "docker",
            .version = info.version,
            .is_rootless = engine_.traits().is_rootless,
            .has_selinux = has_selinux(info),
            .api_version = engine_.api_version(),
            .address = cat("unix://", engine_.socket())};
  }

  Image obtain_image(const SandboxPlan& plan, const Caller& caller, const Progress& progress) const override {
    return keepup::obtain_image(engine_, plan, caller, progress);
  }

  std::unique_ptr<Instance> make_instance(const std::string& name, const Owner& owner) const override {
    return std::make_unique<DockerInstance>(engine_, name, owner);
  }

  void remove_leftovers(const Owner& owner, const std::function<bool(const std::string&)>& is_live) const override {
    for (const std::string& name : Unremoved::take(key())) remove_or_remember(engine_, name);
    for (LabelledContainer& container : engine_.containers_labelled(cat(state_label, '=', owner.state_label()))) {
      if (!is_live(container.labels[daemon_label])) engine_.remove_container(container.id);
    }
  }

  bool has_own_leftovers() const override { return Unremoved::any(key()); }

 private:
  const Engine engine_;
};

}  // namespace

std::shared_ptr<const Backend> docker_backend(const EngineAddress& address) {
  return std::make_shared<DockerBackend>(address);
}

}  // namespace keepup
