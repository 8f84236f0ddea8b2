// Owns one container of a Docker or Podman engine, and the volumes that were made for it.
#pragma once

#include <future>

#include "backend/backend.h"
#include "backend/runtime_folder.h"

namespace keepup {

class EngineContainer {
 public:
  // Gives the body of the create call, for a plan and the container's SecurityOpt.
  using Settings = std::function<std::string(const SandboxPlan& plan, const Strings& security)>;

  EngineContainer(Engine engine, std::string name, const Owner& owner);
  EngineContainer(const EngineContainer&) = delete;
  EngineContainer& operator=(const EngineContainer&) = delete;
  ~EngineContainer();

  const Engine& engine() const { return engine_; }
  const std::string& id() const { return id_; }
  const Labels& labels() const { return labels_; }
  // The name for a volume that goes with the container.
  std::string own_volume(std::size_t number);

  struct StartOptions {
    // Is called once the container has been made.
    std::function<void()> before_start;
    // Becomes readable when the container runs. The engine says so only after it has synced its own records to disk.
    int sign_of_life = -1;
  };

  void start(const SandboxPlan& plan, const RuntimeFolder& runtime, const Settings& settings,
             const StartOptions& options);
  // Returns once the engine, too, counts the container as started.
  void await_start() const;

  ContainerState state() const;
  bool ran_out_of_memory() const;

 private:
  void start_within_means(const SandboxPlan& plan, const RuntimeFolder& runtime, const Settings& settings,
                          const StartOptions& options);
  void start_until(int sign_of_life);
  void require_runtime(const Profile& profile) const;

  const Engine engine_;
  const std::string name_;
  Labels labels_;
  std::string id_;
  std::set<std::string> volumes_;
  bool is_service_ = false;
  std::shared_future<void> starting_;
};

// As `Backend::remove_leftovers` and `Backend::has_own_leftovers`.
void remove_leftover_containers(const Engine& engine, const Owner& owner, const IsLive& is_live);
bool has_unremoved_containers(const Engine& engine);

}  // namespace keepup
