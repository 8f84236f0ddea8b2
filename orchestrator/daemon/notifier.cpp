#include "daemon/notifier.h"

#include "base/first_times.h"
#include "daemon/diagnostics.h"
#include "gate/describe.h"
#include "profile/notify_command.h"
#include "store/json_forms.h"

namespace keepup {
namespace {

// A hostile command can cause requests as fast as it likes.
constexpr std::size_t most_queued_notices = 256;
constexpr std::size_t most_notifying = 4;
constexpr std::size_t most_told = 10'000;
constexpr Duration desktop_interval = std::chrono::seconds(2);

bool has_desktop(const Environment& environment) {
  const auto is_set = [&](const char* name) { return !variable(environment, name).empty(); };
  return std::ranges::any_of(std::array{"DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS"}, is_set) &&
         !find_program("notify-send", environment).empty();
}

// notify-send reads backslash escapes in the body, and the desktop reads markup.
Strings desktop_command(const Approval& approval) {
  const Crossing& crossing = approval.request.crossing;
  std::string body =
      printable(cat(name_of(crossing.kind), ' ', abridged(crossing.target, 200), " in ", approval.project));
  for (const auto& [letter, escape] : {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\\", "\\\\"}})
    body = replace_all(std::move(body), letter, escape);
  return {"notify-send", "--app-name=keepup", "--", "keepup: approval needed",
          cat(body, '\n', resolve_command(approval.short_id))};
}

}  // namespace

Notifier::~Notifier() {
  const std::lock_guard lock(mutex_);
  queue_.clear();
}

std::function<void(const Approval&)> Notifier::for_run(const Configuration& config,
                                                       std::function<void(const std::string&)> warn) {
  return [this, command = config.notify, caller = config.caller, writable = config.profile.writable,
          warn = std::move(warn), warned = std::make_shared<FirstTimes>()](const Approval& approval) {
    if (!is_news(approval)) return;
    const auto run = [&](const Strings& words) {
      try {
        Subprocess process = notify_process(words, caller, writable);
        process.input = cat(to_json(approval).dump(), '\n');
        enqueue(std::move(process));
      } catch (const Error& error) {
        if (warned->is_first(error.what())) warn(cat("warning: ", error.what(), "; ", error.hint()));
      }
    };
    if (!command.empty()) run(command);
    if (has_desktop(caller.environment) && may_show_on_desktop()) run(desktop_command(approval));
  };
}

// A request that was left pending is news again once a command waits on it.
bool Notifier::is_news(const Approval& approval) {
  const std::lock_guard lock(mutex_);
  if (told_.size() > most_told) told_.erase(told_.begin());
  return told_.emplace(approval.number, approval.is_held).second;
}

bool Notifier::may_show_on_desktop() {
  const std::lock_guard lock(mutex_);
  if (Clock::now() < next_on_desktop_) return false;
  next_on_desktop_ = Clock::now() + desktop_interval;
  return true;
}

void Notifier::enqueue(Subprocess process) {
  const std::lock_guard lock(mutex_);
  if (queue_.size() >= most_queued_notices) return;
  queue_.push_back(std::move(process));
  if (working_ < most_notifying && workers_.start([this] { work(); })) ++working_;
}

void Notifier::work() {
  std::unique_lock lock(mutex_);
  while (!queue_.empty()) {
    const Subprocess process = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    try {
      if (const Captured result = capture(process); result.status != 0)
        throw Error(cat("status ", result.status, ": ", printable(abridged(result.err, 500))));
    } catch (const Error& error) {
      log_failure(cat("running ", process.argv.front()), error);
    }
    lock.lock();
  }
  --working_;
}

}  // namespace keepup
