// Ends a connection that was denied, in a way that its client can understand.
#pragma once

#include <string>

namespace keepup {

// A client that speaks plain HTTP gets a 403 with `why` as its body. Any other connection is reset when it is closed.
void refuse_connection(int socket, const std::string& why);

}  // namespace keepup
