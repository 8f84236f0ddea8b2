#include "daemon/provisioner.h"

#include "backend/remote/file_sync.h"
#include "base/scope_exit.h"
#include "host/sensitive.h"
#include "plan/prepare.h"

namespace keepup {

Provisioner::Provisioner(Supply& supply, const Configuration& config, Progress progress)
    : supply_(supply),
      progress_(std::move(progress)),
      backend_(supply.backends.get(config, BackendCache::Lookup::cached)) {}

// A file can be replaced between the plan and the mount, as /etc/ld.so.cache is by each `apt install`.
std::unique_ptr<RunningSandbox> Provisioner::obtain(const Configuration& config, SandboxPlan& plan,
                                                    std::size_t spares) {
  constexpr int most_plans = 4;
  // A pod's services start with it, and none may before its run has been admitted and logged.
  spares_ = plan.profile.backend == BackendKind::kubernetes && !plan.profile.services.empty() ? 0 : spares;
  slot_ = cat(plan.workspace, '\n', plan.profile.name, '\n', join(texts_of(config.escalations), "\n"),
              plan.profile.network == NetworkMode::none, plan.fence.admits_git_files());
  for (int plans = 1;; ++plans) {
    remember_hidden(plan.host.dotenv_files, plan.host.hidden_paths, config.caller);
    try {
      std::unique_ptr<RunningSandbox> container = obtain_once(config, plan);
      container->hold(needed_);
      return container;
    } catch (const Error&) {
      SandboxPlan fresh = plan_for(config);
      if (plans == most_plans || fresh.container_key() == plan.container_key()) throw;
      plan = std::move(fresh);
    }
  }
}

const std::optional<Image>& Provisioner::named_image(const Caller& caller, const SandboxPlan& plan) {
  if (!image_ && !plan.uses_host_image()) image_ = backend_->obtain_image(plan, caller, progress_);
  return image_;
}

std::unique_ptr<RunningSandbox> Provisioner::obtain_once(const Configuration& config, const SandboxPlan& plan) {
  const std::optional<Image>& image = named_image(config.caller, plan);
  key_ = cat(backend_->key(), '\n', image ? image->id : "", '\n', plan.container_key());
  if (spares_ > 0) supply_.pool.note_request(key_);
  const ScopeExit served([&] {
    if (spares_ > 0) supply_.pool.note_served(key_);
  });
  while (auto spare = spares_ > 0 ? supply_.pool.take(key_) : nullptr) {
    used_spare_ = spare->still_fits(plan);
    if (used_spare_) return spare;
  }
  backend_ = supply_.backends.get(config, BackendCache::Lookup::afresh);
  const Image chosen = image ? *image : backend_->obtain_image(plan, config.caller, progress_);
  return std::make_unique<RunningSandbox>(*backend_, plan, chosen, supply_.state.owner(), progress_);
}

void Provisioner::prepare_next(const SandboxPlan& plan, const RunningSandbox& used) {
  sweep();
  if (std::exchange(prepared_, true) || spares_ == 0) return;
  const auto make = [backend = backend_, plan = std::make_shared<const SandboxPlan>(plan), image = used.image(),
                     files = used.files(), owner = supply_.state.owner(), needed = needed_] {
    auto spare = std::make_unique<RunningSandbox>(*backend, *plan, image, owner);
    spare->hold(needed);
    if (files) spare->files()->imitate(*files);
    return spare;
  };
  // Elsewhere a spare holds a copy of the workspace, and takes its memory from a machine that keepup cannot see.
  constexpr std::size_t most_elsewhere = 2;
  supply_.pool.replenish({key_, slot_, spares_, plan.is_remote() ? std::min(spares_, most_elsewhere) : spares_, make});
}

}  // namespace keepup
