// PostgreSQL accepts connections a moment before it serves them, and turns those first ones away. A port that accepts
// is therefore not enough for it, so it is asked as pg_isready would ask.
#pragma once

#include <cstdint>

#include "base/text.h"

namespace keepup {

bool may_be_postgres(const Strings& argv, std::uint16_t port);
// Sends a greeting, and waits a second at most. False for any other kind of server.
bool is_postgres_starting(int connection);

}  // namespace keepup
