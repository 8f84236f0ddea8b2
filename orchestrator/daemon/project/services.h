// Starts the services of one sandbox side by side, each once those that it depends on are ready, and ends them with it.
// Thread-safe.
#pragma once

#include "base/workers.h"
#include "daemon/project/service_run.h"

namespace keepup {

class Services {
 public:
  // `on_death` is called, on another thread, when a service fails after all were ready. It has to end the sandbox.
  Services(ServiceSurroundings around, std::function<void(const std::string&)> on_death);
  Services(const Services&) = delete;
  Services& operator=(const Services&) = delete;
  // Waits until the containers are gone.
  ~Services() { stop(); }

  // Throws for the first that fails, and when the launch is no longer wanted.
  void await_ready();
  // Does not wait.
  void stop();
  // The last lines of the service that failed, if one has. Only the first call gives them.
  Strings take_last_lines();

 private:
  void run(const std::string& name, ServiceRun& service);
  void fail(const std::string& name, const ServiceRun& service, const Error& error);

  const ServiceSurroundings around_;
  const std::function<void(const std::string&)> on_death_;
  std::map<std::string, ServiceRun> all_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<std::string> ready_;
  std::optional<Error> failure_;
  Strings last_lines_;
  bool is_serving_ = false;
  bool is_stopped_ = false;
  Workers workers_{256};
};

}  // namespace keepup
