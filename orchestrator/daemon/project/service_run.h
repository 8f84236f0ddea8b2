// Runs one service in a sandbox of its own, and follows it until it ends.
#pragma once

#include "backend/running_sandbox.h"
#include "daemon/project/line_reader.h"
#include "gate/gate.h"
#include "store/service_logs.h"

namespace keepup {

class LineReader;

// What the services of one sandbox share. It must outlive them.
struct ServiceSurroundings {
  const SandboxPlan& plan;  // of the sandbox that they serve
  const Caller& caller;
  const RunningSandbox& served;
  std::shared_ptr<const Backend> backend;
  Owner owner;
  Progress progress;
  std::shared_ptr<Gate> gate;
  std::string sandbox_name;
};

// All but `stop` is for one thread. Errors are the end of a sentence that starts with the service's name.
class ServiceRun {
 public:
  ServiceRun(const ServiceSurroundings& around, const std::string& name);

  // Makes the container, and logs it.
  void prepare();
  // Starts the service, and returns when it has finished its work or was stopped. Throws when it fails.
  void follow(const std::function<void()>& on_ready);
  void log_failure(const std::string& reason) const;
  Strings last_lines() const;
  // Removes the container.
  void remove();

  void stop();

 private:
  void follow_sidecar(LineReader& output, const std::function<void()>& on_ready);
  wire::Start start_message() const;
  ServiceEvent event() const;
  std::string describe_end(const wire::Exited& exited, const wire::Start& start) const;
  bool is_stopped() const { return wait_readable(stopped_.fd(), {}); }

  const ServiceSurroundings& around_;
  const std::string name_;
  const Service& service_;
  SandboxPlan plan_;
  std::optional<ServiceLog> log_;
  std::optional<Sidecar> sidecar_;  // in place of `container_`
  std::string recent_;
  Event stopped_;
  std::mutex mutex_;  // for `stop` against a change of `container_`
  std::unique_ptr<RunningSandbox> container_;
};

}  // namespace keepup
