// Picks the back end that a profile names. What an engine says of itself is asked for once, and kept. Thread-safe.
#pragma once

#include <mutex>

#include "backend/backend.h"
#include "profile/configuration.h"

namespace keepup {

class BackendCache {
 public:
  // `afresh` asks the engine again, for when it may have been restarted or replaced.
  enum class Lookup { cached, afresh };

  // Throws when the engine cannot be reached, or bubblewrap is not installed.
  std::shared_ptr<const Backend> get(const Configuration& config, Lookup lookup);

  // Sets `Configuration::elsewhere`, also for a local engine that has been found blind to this workspace.
  void locate(Configuration& config) const;
  void note_blind_engine(Configuration& config, const BlindEngine& finding);

  // The back ends of the engines that have been reached.
  std::vector<std::shared_ptr<const Backend>> engines() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Backend>> engines_;  // by key
  std::map<std::string, std::string> findings_;                    // by socket and workspace
};

// Each is defined in the file of its back end.
std::shared_ptr<const Backend> docker_backend(const EngineAddress& address);
std::shared_ptr<const Backend> process_backend();
std::shared_ptr<const Backend> kubernetes_backend(const KubernetesSettings& settings, const Caller& caller);

}  // namespace keepup
