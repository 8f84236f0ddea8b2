// Finds or starts the daemon, and sends it a request.
#pragma once

#include <functional>
#include <memory>

#include "base/environment.h"
#include "wire/client_messages.h"

namespace keepup {

enum class IfAbsent { start, give_up };

// The daemon for this user, build and CI job. Nothing if there is none and none was to be started.
std::unique_ptr<wire::DaemonLink> connect_daemon(const Environment& environment, IfAbsent if_absent);
// Starts the daemon, unless the launch needs a sandbox that is already up.
std::unique_ptr<wire::DaemonLink> connect_for(const wire::Launch& launch);

// Stops this user's daemons, those of other builds too, and waits until they are gone.
void stop_daemons(const Environment& environment);

// Stops a named sandbox. `folder` says which project's sandbox of that name is meant.
wire::Finished take_down(const std::string& name, const std::string& folder, const Environment& environment);
// `on_request` is called when the check leaves a request for approval, or waits on one.
wire::Checked request_check(wire::Check check, const std::function<void()>& on_request = {});

// Sends a request and gives its reply, passing over notices. A failure is thrown.
wire::ToClient ask_daemon(wire::DaemonLink& link, const wire::FromClient& request,
                          const std::function<void()>& on_request = {});
// The daemon's next message. Throws if it reports a failure or has gone.
wire::Received<wire::ToClient> next_from_daemon(wire::DaemonLink& link);

}  // namespace keepup
