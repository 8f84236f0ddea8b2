#include "daemon/requests.h"

#include "daemon/check.h"
#include "daemon/launch.h"

namespace keepup {
namespace {

void take_down(Daemon& daemon, const std::string& name, Client& client) {
  // The reply waits for the container's removal, which comes with the last reference.
  const Strings notes = daemon.retire(daemon.find(name), "it was taken down");
  client.link().send(wire::Finished{0, notes});
}

Strings beyond_engine(const Json& info) {
  Strings missing;
  for (const auto& [flag, limit] :
       {std::pair{"MemoryLimit", "limits.memory"}, {"PidsLimit", "limits.pids"}, {"CpuCfsQuota", "limits.cpus"}}) {
    if (!info[flag].boolean()) missing.push_back(cat(limit, ": the engine lacks that cgroup controller"));
  }
  if (!has_text(join(info["SecurityOptions"].strings(), " "), "seccomp"))
    missing.emplace_back("the engine's own system call filter: it was built without seccomp");
  return missing;
}

void describe_engine(Daemon& daemon, const wire::DescribeEngine& request, Client& client) {
  const auto engine = daemon.engine(find_engine(to_environment(request.environment)), true);
  const Json info = engine->info();
  const Json report = Json::object({{"engine", Json::object({{"name", "docker"},
                                                             {"version", info["ServerVersion"]},
                                                             {"api_version", engine->api_version()},
                                                             {"address", cat("unix://", engine->socket())}})},
                                    {"spares", daemon.spares().count()},
                                    {"unenforced", beyond_engine(info)}});
  client.link().send(wire::EngineReport{report.dump()});
}

}  // namespace

void serve_request(Daemon& daemon, const std::shared_ptr<Client>& client) {
  try {
    auto request =
        wait_readable(client->link().fd(), std::chrono::seconds(10)) ? client->link().receive() : std::nullopt;
    if (!request) return;
    if (std::holds_alternative<wire::StopDaemon>(request->message)) return daemon.request_stop(client);
    std::visit(
        wire::Overloaded{[&](wire::Launch& launch) {
                           Call call{daemon, client, std::move(launch), std::move(request->fds)};
                           (call.launch.action == wire::Action::exec ? exec_in_sandbox : launch_sandbox)(call);
                         },
                         [&](wire::Check& check) {
                           Call call{daemon, client, std::move(check.launch), {}, nullptr, &check};
                           serve_check(call);
                         },
                         [&](const wire::Down& down) { take_down(daemon, down.name, *client); },
                         [&](const wire::DescribeEngine& describe) { describe_engine(daemon, describe, *client); },
                         [](const auto& /*other*/) { throw Error("that message is not a request"); }},
        request->message);
  } catch (const std::exception& error) {
    const auto* own = dynamic_cast<const Error*>(&error);
    if (own == nullptr) log_failure("serving a request", error);
    client->link().send(wire::Failure{error.what(), own != nullptr ? own->hint() : ""});
  }
  client->hang_up();
}

}  // namespace keepup
