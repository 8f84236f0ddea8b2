// Carries an exec in a pod over a WebSocket. Each message's first byte says which of the program's streams it is.
#pragma once

#include "engine/http.h"

namespace keepup::kubernetes {

struct ExecAttempt {
  long status = 0;  // 101 when `streams` are there
  std::string body;
  FarStreams streams;
};

// Throws, with the cause alone, when the server does not answer. The program's stderr, and its status if it fails, go
// to the streams' `errors`.
ExecAttempt open_exec(const HttpRequest& request);

}  // namespace keepup::kubernetes
