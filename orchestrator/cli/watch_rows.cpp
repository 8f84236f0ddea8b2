#include "cli/watch_rows.h"

namespace keepup::cli {

QueueRows queue_rows(std::vector<Approval> pending, std::int64_t now, bool unfolded) {
  std::ranges::stable_sort(pending, std::greater{}, &Approval::is_held);
  QueueRows queue;
  for (Approval& approval : pending) {
    const auto is_alike = [&](const QueueRow& row) {
      const Request& first = row.approval.request;
      return !first.folder.empty() && first.folder == approval.request.folder &&
             first.sandbox.id == approval.request.sandbox.id;
    };
    const bool may_fold = !unfolded && !approval.is_held;
    if (may_fold && now - approval.asked_ms > stale_after.count()) {
      ++queue.stale;
    } else if (const auto row = std::ranges::find_if(queue.rows, is_alike); may_fold && row != queue.rows.end()) {
      row->alike.push_back(approval.number);
    } else {
      queue.rows.push_back({std::move(approval)});
    }
  }
  return queue;
}

}  // namespace keepup::cli
