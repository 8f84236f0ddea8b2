// Closes the network of a pod, which its cluster has given a way out. A NetworkPolicy would not do: a cluster accepts
// one even where nothing enforces it.
#pragma once

namespace keepup::guest {

// Removes every interface but loopback, and then looks again. Throws unless none is left that could carry a packet.
void close_network();

}  // namespace keepup::guest
