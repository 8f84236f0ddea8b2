// Parses the short forms in which a Compose file gives ports and volumes.
#pragma once

#include "profile/profile.h"

namespace keepup {

// "[ADDRESS:][HOST:]INSIDE[/PROTOCOL]", where a port may be a range. None for a protocol other than TCP.
std::vector<PortPair> compose_ports(const std::string& text);

struct ComposeVolume {
  std::string source;  // a path as it was written; empty for one of the engine's volumes
  std::string target;
  bool is_read_only = false;
};
// "[SOURCE:]TARGET[:OPTIONS]"
ComposeVolume compose_volume(const std::string& text);

// An absolute path in a container, away from the kernel's folders and keepup's own.
std::string container_path(const std::string& text);

}  // namespace keepup
