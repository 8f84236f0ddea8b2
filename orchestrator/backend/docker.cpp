// Runs each sandbox in a container of a Docker or Podman engine.
#include <unistd.h>

#include "backend/backend.h"
#include "backend/backend_cache.h"  // declares this back end
#include "backend/container_settings.h"
#include "backend/engine_container.h"
#include "backend/image.h"
#include "backend/local_instance.h"
#include "backend/remote/remote_docker.h"

namespace keepup {
namespace {

bool has_selinux(const EngineInfo& info) { return contains(info.security_options, "name=selinux"); }

// For an engine that mounts this machine's files.
class DockerInstance : public LocalInstance {
 public:
  DockerInstance(const Engine& engine, const std::string& name, const Owner& owner)
      : LocalInstance(owner.folder.child(name)), container_(engine, name, owner) {}

  void launch(const SandboxPlan& plan, const Image& image, const RuntimeFolder& runtime, int listener) override {
    const EngineTraits& traits = container_.engine().traits();
    has_other_runtime_ = plan.setup.other_runtime;
    try {
      container_.start(plan, runtime,
                       [&](const SandboxPlan& within_means, const Strings& security) {
                         return container_settings(within_means, image,
                                                   {bind_mounts(plan, runtime, traits), security, container_.labels()},
                                                   traits);
                       },
                       {.sign_of_life = listener});
    } catch (const Error& error) {
      constexpr std::array symptoms{"*source path does not exist*", "*statfs*", "*mounts denied*"};
      if (matches_any(symptoms, lower(error.what()))) throw BlindEngine(error.what());
      throw;
    }
  }

  std::string id() const override { return container_.id(); }

  std::string network_handle() const override {
    container_.await_start();
    return id();
  }

  void require_running() const override {
    const ContainerState now = container_.state();
    if (now.running) return;
    const std::int64_t status = now.exit_code;
    if (status == wire::link_missing) throw BlindEngine("keepupd's socket is missing inside");
    if (status == wire::link_dead && !has_other_runtime_) throw BlindEngine("keepupd's socket cannot be used inside");
    if (status == wire::link_forbidden && has_selinux(container_.engine().info())) {
      throw Error("SELinux does not let the container use keepupd's socket, even with label=disable",
                  "use --backend process; keepup will not relabel your files");
    }
    throw Error(cat("the sandbox's first process never reached keepupd (its status is ", status, ")"),
                "the engine must run on this kernel, and its runtime must let a container use a mounted socket (for "
                "gVisor, --host-uds=open)");
  }

  bool ran_out_of_memory() const override { return container_.ran_out_of_memory(); }

  void kill_from_outside() override {
    container_.await_start();
    container_.engine().kill_container(id());
    const auto deadline = Clock::now() + std::chrono::seconds(10);
    while (container_.state().running) {
      if (Clock::now() > deadline) throw Error("the engine still has its container running");
      usleep(5'000);
    }
  }

 private:
  EngineContainer container_;
  bool has_other_runtime_ = false;
};

class DockerBackend : public Backend {
 public:
  explicit DockerBackend(const EngineAddress& address) : engine_(address) {}

  std::string key() const override { return engine_.key(); }

  wire::EngineDescription describe() const override {
    const EngineInfo info = engine_.info();
    return {.name = engine_.traits().is_podman ? "podman" : "docker",
            .version = info.version,
            .is_rootless = engine_.traits().is_rootless || contains(info.security_options, "name=rootless"),
            .has_selinux = has_selinux(info),
            .api_version = engine_.api_version(),
            .address = engine_.address().url};
  }

  Image obtain_image(const SandboxPlan& plan, const Caller& caller, const Progress& progress) const override {
    return keepup::obtain_image(engine_, plan, caller, progress);
  }

  std::unique_ptr<Instance> make_instance(const std::string& name, const Owner& owner, bool is_remote) const override {
    if (is_remote) return remote_docker_instance(engine_, name, owner);
    return std::make_unique<DockerInstance>(engine_, name, owner);
  }

  void remove_leftovers(const Owner& owner, const IsLive& is_live) const override {
    remove_leftover_containers(engine_, owner, is_live);
  }

  bool has_own_leftovers() const override { return has_unremoved_containers(engine_); }

 private:
  const Engine engine_;
};

}  // namespace

std::shared_ptr<const Backend> docker_backend(const EngineAddress& address) {
  return std::make_shared<DockerBackend>(address);
}

}  // namespace keepup
