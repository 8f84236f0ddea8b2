#include "daemon/requests.h"

#include "base/overloaded.h"
#include "daemon/check.h"
#include "daemon/exec.h"
#include "daemon/history_requests.h"
#include "daemon/launch.h"
#include "daemon/probe_backend.h"

namespace keepup {
namespace {

void take_news(SandboxRegistry& sandboxes, const wire::HookNews& news, Client& client) {
  Strings notes;
  const auto found = sandboxes.of_conversation(news.conversation);
  for (const std::shared_ptr<SandboxSession>& sandbox : found) {
    append_all(notes, news.finished_call.empty() ? sandboxes.retire(sandbox, "its conversation has ended")
                                                 : sandbox->edits().end(news.finished_call));
  }
  // An agent gives this hook only a moment, so the reply does not wait for a container's removal.
  client.link().send(wire::Finished{0, notes});
}

void take_down(SandboxRegistry& sandboxes, const wire::Down& down, Client& client) {
  Strings notes;
  {
    // The reply waits for the container's removal, which comes with the last reference.
    const SandboxRegistry::Found found = sandboxes.find(down.name, down.folder, false);
    notes = sandboxes.retire(found.sandbox, "it was taken down");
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
    if (std::holds_alternative<wire::StopDaemon>(request->message)) return daemon.stop_requests.add(client);
    std::visit(Overloaded{[&](wire::Launch& launch) {
                            RunContext run{daemon.state, daemon.waiters,    daemon.notifier,
                                           client,       std::move(launch), std::move(request->fds)};
                            if (run.launch.action == wire::Action::exec) return exec_in_sandbox(run, daemon.sandboxes);
                            launch_sandbox(run, daemon.sandboxes, daemon.supply, daemon.histories, daemon.warnings);
                          },
                          [&](wire::Check& check) {
                            RunContext run{
                                daemon.state, daemon.waiters, daemon.notifier, client, std::move(check.launch),
                                {},           nullptr,        &check};
                            serve_check(run, daemon.sandboxes);
                          },
                          [&](const wire::HistoryRequest& history) {
                            RunContext run{daemon.state,
                                           daemon.waiters,
                                           daemon.notifier,
                                           client,
                                           {.action = wire::Action::apply, .can_prompt = history.can_prompt}};
                            serve_history(history, run, daemon.histories);
                          },
                          [&](const wire::HookNews& news) { take_news(daemon.sandboxes, news, *client); },
                          [&](const wire::Down& down) { take_down(daemon.sandboxes, down, *client); },
                          [&](const wire::DescribeEngine& describe) {
                            client->link().send(probe_backend(daemon.supply, describe.invocation));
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
