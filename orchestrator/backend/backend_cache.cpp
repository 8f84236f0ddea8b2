#include "backend/backend_cache.h"

namespace keepup {

std::shared_ptr<const Backend> BackendCache::get(BackendKind kind, const Environment& caller, Lookup lookup) {
  if (kind == BackendKind::process) return process_backend();
  const EngineAddress address = find_engine(caller);
  std::unique_lock lock(mutex_);
  if (const auto known = engines_.find(address.socket); known != engines_.end() && lookup == Lookup::cached)
    return known->second;
  engines_.erase(address.socket);
  // An engine that hangs must not hold up those who use another.
  lock.unlock();
  auto reached = docker_backend(address);
  lock.lock();
  return engines_[address.socket] = reached;
}

std::vector<std::shared_ptr<const Backend>> BackendCache::engines() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<const Backend>> all;
  all.reserve(engines_.size());
  for (const auto& entry : engines_) all.push_back(entry.second);
  return all;
}

}  // namespace keepup
