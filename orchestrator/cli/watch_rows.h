// Orders and folds the pending requests for `keepup approvals watch`.
#pragma once

#include "store/approvals.h"

namespace keepup::cli {

// A request that nobody waits on, and that has not been made again for this long, is stale.
constexpr Duration stale_after = std::chrono::hours(1);

struct QueueRow {
  Approval approval;
  std::vector<std::int64_t> alike;  // the numbers of the other writes that one sandbox made in the same folder
};

struct QueueRows {
  std::vector<QueueRow> rows;  // what is held comes first
  std::size_t stale = 0;       // how many are left out
};

// With `unfolded`, every request has a row.
QueueRows queue_rows(std::vector<Approval> pending, std::int64_t now, bool unfolded);

}  // namespace keepup::cli
