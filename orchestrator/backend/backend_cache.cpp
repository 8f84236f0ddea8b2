#include "backend/backend_cache.h"

#include "engine/engine_peer.h"
#include "plan/remote.h"

namespace keepup {

namespace {

std::string finding_key(const Configuration& config) {
  return cat(known_engine_socket(config.caller.environment), '\n', config.caller.workspace);
}

}  // namespace

std::shared_ptr<const Backend> BackendCache::get(const Configuration& config, Lookup lookup) {
  const Caller& caller = config.caller;
  if (config.profile.backend == BackendKind::process) return process_backend();
  if (config.profile.backend == BackendKind::kubernetes) {
    // The one that is kept has what its exec plugin has issued.
    auto made = kubernetes_backend(config.profile.kubernetes, caller);
    const std::lock_guard lock(mutex_);
    return engines_.try_emplace(made->key(), made).first->second;
  }
  EngineAddress address = find_engine(caller.environment);
  if (!address.is_local()) address.environment = environment_for_helpers(caller);
  if (!address.tls_folder.empty())
    require_outside_workspace(address.tls_folder = absolute_path(address.tls_folder, caller.folder), caller);
  const std::string key = address.url + peer_for(address).reuse_key;
  std::unique_lock lock(mutex_);
  if (const auto known = engines_.find(key); known != engines_.end() && lookup == Lookup::cached) return known->second;
  engines_.erase(key);
  // An engine that hangs must not hold up those who use another.
  lock.unlock();
  auto reached = docker_backend(address);
  lock.lock();
  return engines_[key] = reached;
}

void BackendCache::locate(Configuration& config) const {
  locate_engine(config);
  const std::lock_guard lock(mutex_);
  if (findings_.empty() || config.profile.backend != BackendKind::docker || !config.elsewhere.empty()) return;
  // A profile that needs the host's files tries again, since the engine may have been mended or replaced.
  const auto found = findings_.find(finding_key(config));
  if (found != findings_.end() && !config.profile.uses_host_image()) config.elsewhere = found->second;
}

void BackendCache::note_blind_engine(Configuration& config, const BlindEngine& finding) {
  const std::lock_guard lock(mutex_);
  config.elsewhere = findings_[finding_key(config)] = finding.what();
}

std::vector<std::shared_ptr<const Backend>> BackendCache::engines() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<const Backend>> all;
  all.reserve(engines_.size());
  for (const auto& entry : engines_) all.push_back(entry.second);
  return all;
}

}  // namespace keepup
