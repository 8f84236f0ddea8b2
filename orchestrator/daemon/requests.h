// Hands each kind of request from a client to the code that serves it.
#pragma once

#include "daemon/client.h"
#include "daemon/daemon.h"

namespace keepup {

// Reads the client's one request and sees it through. A failure is sent to the client.
void serve_request(Daemon& daemon, const std::shared_ptr<Client>& client);

}  // namespace keepup
