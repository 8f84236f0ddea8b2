// Follows a pod that keepup has made: waits for its containers, and finds out why one has ended.
#pragma once

#include "engine/engine.h"
#include "kubernetes/api.h"
#include "profile/profile.h"

namespace keepup {

class Pod {
 public:
  Pod(std::shared_ptr<const kubernetes::Api> api, std::string name) : api_(std::move(api)), name_(std::move(name)) {}

  const kubernetes::Api& api() const { return *api_; }
  const std::string& name() const { return name_; }
  Pod named(std::string other) const { return {api_, std::move(other)}; }

  // Gives the pod once that container runs. Throws, with the cause, when it is clear that it will not.
  Json await_running(const std::string& container, const Profile& profile, const Progress& progress,
                     const FarErrors* of_helper = nullptr) const;
  // Starts a script in the helper as soon as that is running.
  FarStreams run_in_helper(const std::string& script, const Profile& profile, const Progress& progress) const;

  struct Ending {
    std::string why;  // empty while the container runs, or if it has ended by itself
    Json status;      // the container's
  };
  // The node reports an end a moment after it, so this waits a little for one. Throws if the cluster cannot be asked.
  Ending ending_of(const std::string& container) const;

 private:
  class Start;

  std::shared_ptr<const kubernetes::Api> api_;
  std::string name_;
};

}  // namespace keepup
