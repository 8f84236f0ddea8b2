// Serves `keepup approvals watch`, which lets a person answer the requests of every sandbox in one place.
#pragma once

namespace keepup::cli {

// The full-screen view of sandboxes, requests and recent decisions. Returns when the user quits.
int watch_approvals();

}  // namespace keepup::cli
