#include "daemon/project/services.h"

namespace keepup {

Services::Services(ServiceSurroundings around, std::function<void(const std::string&)> on_death)
    : around_(std::move(around)), on_death_(std::move(on_death)) {
  for (const auto& entry : around_.plan.profile.services) all_.try_emplace(entry.first, around_, entry.first);
  for (auto& entry : all_) {
    if (!workers_.start([this, &entry] { run(entry.first, entry.second); }))
      fail(entry.first, entry.second, Error("could not be given a thread"));
  }
}

void Services::run(const std::string& name, ServiceRun& service) {
  try {
    service.prepare();
    const Strings& awaited = around_.plan.profile.services.at(name).depends_on;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] {
      return is_stopped_ || std::ranges::all_of(awaited, [&](const std::string& one) { return ready_.contains(one); });
    });
    lock.unlock();
    service.follow([&] {
      const std::lock_guard again(mutex_);
      ready_.insert(name);
      changed_.notify_all();
    });
  } catch (const Error& error) {
    fail(name, service, error);
  } catch (const std::exception& error) {
    fail(name, service, Error(cat("could not be followed: ", error.what())));
  }
  service.remove();
}

void Services::fail(const std::string& name, const ServiceRun& service, const Error& error) {
  const std::string why = around_.gate->log().redact(cat("the service '", name, "' ", error.what()));
  std::unique_lock lock(mutex_);
  if (is_stopped_ || failure_) return;
  service.log_failure(why);
  last_lines_ = service.last_lines();
  const std::string logs = cat("'keepup logs ", name, "' shows all that it printed");
  failure_.emplace(why, !error.hint().empty()                ? error.hint()
                        : has_text(error.what(), " within ") ? cat(logs, "; to wait longer, give it a 'timeout'")
                                                             : logs);
  changed_.notify_all();
  if (!is_serving_) return;
  lock.unlock();
  on_death_(why);
}

void Services::await_ready() {
  std::unique_lock lock(mutex_);
  for (auto tell_at = Clock::now() + std::chrono::seconds(5); !failure_ && ready_.size() < all_.size();) {
    if (is_stopped_) throw Error("the sandbox ended before its services were ready");
    if (!around_.progress.still_wanted()) throw Error("the caller left before the command started");
    if (Clock::now() > tell_at) {
      Strings late;
      for (const auto& entry : all_) {
        if (!ready_.contains(entry.first)) late.push_back(entry.first);
      }
      around_.progress.report(cat("waiting for ", some_of(late)));
      tell_at = Clock::time_point::max();
    }
    changed_.wait_for(lock, Duration(100));
  }
  if (failure_) throw Error(*failure_);
  is_serving_ = true;
}

void Services::stop() {
  const std::lock_guard lock(mutex_);
  is_stopped_ = true;
  for (auto& entry : all_) entry.second.stop();
  changed_.notify_all();
}

Strings Services::take_last_lines() {
  const std::lock_guard lock(mutex_);
  return std::exchange(last_lines_, {});
}

}  // namespace keepup
