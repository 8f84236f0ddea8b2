#include "cli/watch.h"

#include "cli/screen.h"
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
    queue_ = list_approvals(database_, false);
    const auto same = std::ranges::find(queue_, selected_number_, &Approval::number);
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
    selected_number_ = queue_.at(index).number;
  }

  void on_key(int key) {
    if (queue_.empty()) return;
    if ((key == Screen::down || key == 'j') && selected_ + 1 < queue_.size()) select(selected_ + 1);
    if ((key == Screen::up || key == 'k') && selected_ > 0) select(selected_ - 1);
    const Approval& approval = queue_.at(selected_);
    const bool is_answer =
        contains(std::array{'y', 'r', 'a', 'n'}, key) || (key == 'f' && !approval.request.folder.empty());
    if (!is_answer || Clock::now() < answerable_at_) return;
    const Scope scope = key == 'a' ? Scope::project : key == 'r' || key == 'f' ? Scope::run : Scope::once;
    const bool first = resolve_approval(
        database_, approval,
        {.allow = key != 'n', .scope = scope, .whole_folder = key == 'f', .by = {DecidedBy::watch, current_user()}});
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
    screen_.line("Recent decisions", Style::heading);
    std::vector<std::pair<std::int64_t, DecisionEvent>> recent;
    read_events(
        database_,
        {.last = static_cast<std::int64_t>(std::max<std::size_t>(screen_.rows_left(), 1)), .only_decisions = true},
        [&](const StoredRecord& record, const LogEvent& event) {
          recent.emplace(recent.begin(), record.time_ms, std::get<DecisionEvent>(event));
        });
    for (const auto& [time_ms, event] : recent) {
      screen_.line(cat(' ', format_time(time_ms).substr(11, 8), ' ', name_of(event.decision), ' ',
                       name_of(event.crossing.kind), ' ', event.crossing.target, " (", event.decided_by.text(), ")"),
                   event.decision == Effect::allow ? Style::good : Style::bad);
    }
    screen_.end(message_, "y once  r this run  a always  f folder  n deny  up/down select  q quit");
  }

  void draw_queue(std::size_t rows) {
    screen_.line(cat("Pending (", queue_.size(), ")"), Style::heading);
    if (queue_.empty()) return screen_.line(" nothing is pending");
    const std::size_t first = selected_ < rows ? 0 : selected_ + 1 - rows;
    for (std::size_t i = first; i < std::min(first + rows, queue_.size()); ++i) {
      screen_.line(cat(i == selected_ ? '>' : ' ', queue_[i].short_id, ' ', name_of(queue_[i].request.crossing.kind),
                       ' ', queue_[i].request.crossing.target),
                   i == selected_ ? Style::selected : Style::plain);
    }
    for (const std::string& detail : describe_approval(queue_[selected_])) screen_.wrapped(cat("   ", detail), 2);
  }

  Database database_{folders_of(current_environment()).state, Database::Missing::create};
  Screen screen_;
  std::vector<Approval> queue_;
  std::size_t selected_ = 0;
  std::int64_t selected_number_ = 0;
  bool opened_ = false;
  Clock::time_point answerable_at_;
  std::string message_;
};

}  // namespace

int watch_approvals() { return Watch().run(); }

}  // namespace keepup::cli
