#include "cli/watch.h"

#include "base/path.h"
#include "base/slice.h"
#include "cli/screen.h"
#include "cli/watch_rows.h"
#include "client/terminal.h"
#include "gate/describe.h"
#include "store/log.h"
#include "store/registry.h"

namespace keepup::cli {
namespace {

using Style = Screen::Style;

// A key meant for one request must not answer another that has just taken its place.
constexpr Duration settling_time(300);

class Watch {
 public:
  int run() {
    for (int key = 0; key != 'q' && key != Screen::closed; key = screen_.read_key(Duration(100))) {
      on_key(key);
      refresh();
      draw();
    }
    return 0;
  }

 private:
  void refresh() {
    std::vector<Approval> pending = list_approvals(database_, false);
    pending_ = pending.size();
    if (!pending.empty() && pending.back().number > newest_) {
      newest_ = pending.back().number;
      ring_terminal();
    }
    QueueRows folded = queue_rows(std::move(pending), now_ms(), unfolded_);
    queue_ = std::move(folded.rows);
    stale_ = folded.stale;
    const auto same =
        std::ranges::find(queue_, selected_number_, [](const QueueRow& row) { return row.approval.number; });
    if (same != queue_.end()) {
      selected_ = static_cast<std::size_t>(same - queue_.begin());
    } else if (!queue_.empty()) {
      select(std::min(selected_, queue_.size() - 1));
      answerable_at_ = opened_ ? Clock::now() + settling_time : Clock::now();
    }
    opened_ = !queue_.empty();
  }

  void select(std::size_t index) {
    selected_ = index;
    selected_number_ = queue_.at(index).approval.number;
  }

  void on_key(int key) {
    if (key == 'u') unfolded_ = !unfolded_;
    if (queue_.empty()) return;
    if ((key == Screen::down || key == 'j') && selected_ + 1 < queue_.size()) select(selected_ + 1);
    if ((key == Screen::up || key == 'k') && selected_ > 0) select(selected_ - 1);
    const Approval& approval = queue_.at(selected_).approval;
    const bool is_answer =
        contains(std::array{'y', 'r', 'a', 'n'}, key) || (key == 'f' && !approval.request.folder.empty());
    if (!is_answer || Clock::now() < answerable_at_) return;
    const Scope scope = key == 'a' ? Scope::project : key == 'r' || key == 'f' ? Scope::run : Scope::once;
    const bool first = resolve_approval(
        database_, approval,
        {.allow = key != 'n', .scope = scope, .whole_folder = key == 'f', .by = {DecidedBy::watch, current_user()}});
    // The answer for the folder covers the rest of the row.
    if (first && key == 'f') {
      for (const std::int64_t number : queue_.at(selected_).alike)
        close_approval(database_, number, ApprovalStatus::approved);
    }
    message_ = cat(!first       ? "already answered: "
                   : key == 'n' ? "denied: "
                                : "allowed: ",
                   approval.request.crossing.target);
  }

  void draw() {
    screen_.begin();
    const std::vector<LiveSandbox> sandboxes = live_sandboxes(database_.state_folder());
    // The queue and its details come first when rows are short.
    const std::size_t share = std::max<std::size_t>((std::max<std::size_t>(screen_.rows(), 14) - 14) / 3, 1);
    screen_.line(cat("Sandboxes (", sandboxes.size(), ")"), Style::heading);
    for (std::size_t i = 0; i < std::min(share, sandboxes.size()); ++i) {
      const SandboxSummary& one = sandboxes[i].summary;
      screen_.line(cat(' ', one.name.empty() ? one.id.substr(0, 8) : one.name, ' ', one.backend, ' ', one.mode,
                       " approval:", one.approval, " network:", one.network, ' ', sandboxes[i].workspace));
    }
    draw_queue(share);
    draw_decisions();
    screen_.end(message_, "y once  r this run  a always  f folder  n deny  up/down select  u unfold  q quit");
  }

  // Newest first. The repeats of a decision are counted on its newest line.
  void draw_decisions() {
    constexpr std::int64_t most_read = 200;
    struct Line {
      std::string time;
      std::string text;
      Effect effect;
      std::size_t count = 1;
    };
    screen_.line("Recent decisions", Style::heading);
    std::vector<Line> lines;
    read_events(database_, {.last = most_read, .only_decisions = true},
                [&](const StoredRecord& record, const LogEvent& event) {
                  const auto& decision = std::get<DecisionEvent>(event);
                  Line line{format_time(record.time_ms).substr(11, 8),
                            cat(name_of(decision.decision), ' ', name_of(decision.crossing.kind), ' ',
                                decision.crossing.target, " (", decision.decided_by.text(), ")"),
                            decision.decision};
                  if (const auto same = std::ranges::find(lines, line.text, &Line::text); same != lines.end()) {
                    line.count += same->count;
                    lines.erase(same);
                  }
                  lines.insert(lines.begin(), std::move(line));
                });
    for (const Line& line : at_most(screen_.rows_left(), lines)) {
      screen_.line(cat(' ', line.time, line.count > 1 ? cat(' ', line.count, "x ") : " ", line.text),
                   line.effect == Effect::allow ? Style::good : Style::bad);
    }
  }

  void draw_queue(std::size_t rows) {
    screen_.line(cat("Pending (", pending_, ")", stale_ > 0 ? cat(", of which ", stale_, " stale; u shows them") : ""),
                 Style::heading);
    if (queue_.empty()) return screen_.line(stale_ > 0 ? " nothing is new" : " nothing is pending");
    const std::size_t first = selected_ < rows ? 0 : selected_ + 1 - rows;
    for (std::size_t i = first; i < std::min(first + rows, queue_.size()); ++i) {
      const auto& [approval, alike] = queue_[i];
      screen_.line(cat(i == selected_ ? '>' : ' ', approval.short_id, approval.is_held ? " HELD [" : " [",
                       base_name(approval.project), "] ", alike.empty() ? "" : cat('+', alike.size(), " alike "),
                       name_of(approval.request.crossing.kind), ' ', approval.request.crossing.target),
                   i == selected_ ? Style::selected : Style::plain);
    }
    for (const std::string& detail : describe_approval(queue_[selected_].approval))
      screen_.wrapped(cat("   ", detail), 2);
  }

  Database database_{folders_of(current_environment()).state, Database::Missing::create};
  Screen screen_;
  std::vector<QueueRow> queue_;
  std::size_t pending_ = 0;
  std::size_t stale_ = 0;
  std::int64_t newest_ = 0;  // the number of the newest request that has been seen
  bool unfolded_ = false;
  std::size_t selected_ = 0;
  std::int64_t selected_number_ = 0;
  bool opened_ = false;
  Clock::time_point answerable_at_;
  std::string message_;
};

}  // namespace

int watch_approvals() { return Watch().run(); }

}  // namespace keepup::cli
