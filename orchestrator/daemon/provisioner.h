// Gets the container for one launch, a spare if there is one that fits, and starts a spare for the next.
#pragma once

#include "backend/running_sandbox.h"
#include "daemon/supply.h"
#include "profile/configuration.h"

namespace keepup {

class Provisioner {
 public:
  // Throws when the profile's back end cannot be reached. `progress` follows a pull or a build.
  Provisioner(Supply& supply, const Configuration& config, Progress progress);

  // With no `spares`, none is used or started. If a planned file is replaced meanwhile, `plan` is made again from
  // `config`. Throws BlindEngine for an engine that has to be sent copies.
  std::unique_ptr<RunningSandbox> obtain(const Configuration& config, SandboxPlan& plan, std::size_t spares);
  // The same for all of one launch. Nothing for the host image, whose name is a hash of its content: only another image
  // can have been retagged.
  const std::optional<Image>& named_image(const Caller& caller, const SandboxPlan& plan);
  // Each container from now on keeps this until it is gone, a spare too.
  void hold(std::shared_ptr<const void> needed) { needed_ = std::move(needed); }
  const std::shared_ptr<const Backend>& backend() const { return backend_; }
  const Progress& progress() const { return progress_; }
  bool used_spare() const { return used_spare_; }

  // Both work in the background. `sweep` removes leftover containers. `prepare_next` sweeps too, and starts a spare
  // only the first time.
  void sweep() { supply_.sweeper.sweep(backend_); }
  void prepare_next(const SandboxPlan& plan, const RunningSandbox& used);
  bool has_prepared_next() const { return prepared_; }

 private:
  std::unique_ptr<RunningSandbox> obtain_once(const Configuration& config, const SandboxPlan& plan);

  Supply& supply_;
  const Progress progress_;
  std::shared_ptr<const Backend> backend_;
  std::optional<Image> image_;
  std::shared_ptr<const void> needed_;
  std::string key_;   // of the containers that would serve this launch
  std::string slot_;  // see Pool::Order
  std::size_t spares_ = 0;
  bool used_spare_ = false;
  bool prepared_ = false;
};

}  // namespace keepup
