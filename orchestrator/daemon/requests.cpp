#include "daemon/requests.h"

#include "daemon/check.h"
#include "daemon/launch.h"
#include "daemon/survey.h"

namespace keepup {
namespace {

void take_down(Daemon& daemon, const wire::Down& down, Client& client) {
  Strings notes;
  {
    // The reply waits for the container's removal, which comes with the last reference.
    const Daemon::Found found = daemon.find(down.name, down.folder, false);
    notes = daemon.retire(found.sandbox, "it was taken down");
    if (!found.notice.empty()) notes.insert(notes.begin(), found.notice);
  }
  client.link().send(wire::Finished{0, notes});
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
                         [&](const wire::Down& down) { take_down(daemon, down, *client); },
                         [&](const wire::DescribeEngine& describe) {
                           client->link().send(wire::EngineReport{survey_backend(daemon, describe.invocation).dump()});
                         },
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
