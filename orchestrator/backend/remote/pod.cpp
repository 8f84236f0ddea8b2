#include "backend/remote/pod.h"

#include <unistd.h>

#include "backend/remote/pod_spec.h"
#include "kubernetes/pod_status.h"

namespace keepup {

// Judges each report of a pod that is starting.
class Pod::Start {
 public:
  Start(const Pod& pod, const Profile& profile, const Progress& progress, const FarErrors* of_helper)
      : pod_(pod), profile_(profile), progress_(progress), of_helper_(of_helper) {}

  std::optional<Error> failure(const Json& state, const Json::List& events) {
    if (auto found = kubernetes::start_failure(state, events)) return found;
    if (auto found = failed_container(state)) return found;
    if (const std::string why = kubernetes::why_unschedulable(state); !why.empty()) {
      const Duration patience = profile_.kubernetes.schedule_timeout;
      if (patience.count() > 0 && Clock::now() - began_ > patience) {
        return Error(
            cat("the pod is unschedulable: ", why),
            "change kubernetes.node_selector; for a cluster that adds nodes, raise kubernetes.schedule_timeout");
      }
    }
    return std::nullopt;
  }

  // Call it now and then. Throws when the wait is over.
  void on_pause(const Json& state, const Json::List& events) {
    constexpr Duration longest = std::chrono::minutes(10);
    if (progress_.still_wanted && !progress_.still_wanted()) throw Error("the caller left before the command started");
    std::string news = kubernetes::why_unschedulable(state);
    if (!news.empty()) progress_since_ = Clock::now();
    if (!events.empty() && events.back()["reason"].text() == "Pulling") news = events.back()["message"].text();
    if (!news.empty() && std::exchange(last_news_, news) != news) progress_.report(cat("waiting for the pod: ", news));
    if (Clock::now() - progress_since_ > longest)
      throw Error(
          cat("the pod has not started within ", format_duration(longest), last_news_.empty() ? "" : ": ", last_news_));
  }

  // Its last lines are shown, since its log goes with the pod.
  void show_failed_service() const {
    if (failed_service_.empty()) return;
    std::string text;
    const std::string query =
        cat("tailLines=20&limitBytes=20000&container=", service_container(profile_, failed_service_));
    pod_.api().read_log(pod_.name(), query, [&](std::string_view more) { text += more; }, {});
    for (const std::string& line : split(text, '\n'))
      progress_.report(cat("  ", failed_service_, " | ", abridged(line, 1000)));
  }

 private:
  std::optional<Error> failed_container(const Json& state) {
    const auto exit_of = [&](const std::string& container) {
      return kubernetes::describe_exit(kubernetes::container_status(state, container));
    };
    if (const std::string end = exit_of(helper_container); !end.empty() && end != success) {
      return Error(cat("the pod's helper ", end, of_helper_ == nullptr ? "" : cat(": ", of_helper_->text())),
                   "kubernetes.helper_image needs sh, head, tar and timeout");
    }
    for (const auto& [name, service] : profile_.services) {
      if (service.image.empty()) continue;
      if (const std::string why = service_failure(name, service, state); !why.empty()) {
        failed_service_ = name;
        return Error(cat("the service '", name, "' ", why));
      }
    }
    if (const std::string end = exit_of(sandbox_container); !end.empty())
      return Error(cat("the sandbox's container ", end), "raise limits.memory if it is very low");
    return std::nullopt;
  }

  std::string service_failure(const std::string& name, const Service& service, const Json& state) {
    const Json status = kubernetes::container_status(state, service_container(profile_, name));
    std::string end = kubernetes::describe_exit(status);
    if (!end.empty()) return service.runs_once && end == success ? "" : end;
    if (status["state"]["running"].is_null() || (status["started"].boolean() && !service.runs_once)) return {};
    const auto since = running_since_.try_emplace(name, Clock::now()).first->second;
    if (service.timeout.count() == 0 || Clock::now() - since < service.timeout) return {};
    return cat(service.runs_once ? "did not finish" : "was not ready", " within ", format_duration(service.timeout));
  }

  static constexpr const char* success = "exited with status 0";

  const Pod& pod_;
  const Profile& profile_;
  const Progress& progress_;
  const FarErrors* of_helper_;
  const Clock::time_point began_ = Clock::now();
  Clock::time_point progress_since_ = began_;
  std::map<std::string, Clock::time_point> running_since_;
  std::string last_news_;
  std::string failed_service_;
};

Json Pod::await_running(const std::string& container, const Profile& profile, const Progress& progress,
                        const FarErrors* of_helper) const {
  Start start(*this, profile, progress, of_helper);
  Json state;
  std::optional<Error> failure;
  const auto is_settled = [&](const Json& now) {
    state = now;
    failure = start.failure(state, {});
    return failure || kubernetes::container_status(state, container)["state"]["running"].is_object();
  };
  while (!failure && !api_->watch_pod(name_, is_settled)) {
    const Json::List events = api_->events_of(name_);
    if (is_settled(api_->pod(name_))) break;
    failure = start.failure(state, events);
    start.on_pause(state, events);
  }
  if (!failure) return state;
  start.show_failed_service();
  throw Error(*failure);
}

// A node reports on its containers once a second. For that long it is quicker to try than to wait for the report.
FarStreams Pod::run_in_helper(const std::string& script, const Profile& profile, const Progress& progress) const {
  constexpr Duration longest(1200);
  for (const auto began = Clock::now(); Clock::now() - began < longest;) {
    usleep(150'000);
    try {
      FarStreams streams = api_->exec(name_, helper_container, {"sh", "-c", cat("echo; ", script)});
      char newline = 0;
      if (wait_readable(streams.out.get(), std::chrono::minutes(1)) && read(streams.out.get(), &newline, 1) == 1)
        return streams;
    } catch (const Error&) {
      continue;  // the pod has no node yet; any other cause is met again below
    }
  }
  await_running(helper_container, profile, progress);
  return api_->exec(name_, helper_container, {"sh", "-c", script});
}

Pod::Ending Pod::ending_of(const std::string& container) const {
  Json state = api_->pod(name_);
  const auto has_ended = [&](const Json& now) {
    state = now;
    return !kubernetes::why_pod_has_ended(state, {}).empty() ||
           !kubernetes::describe_exit(kubernetes::container_status(state, container)).empty();
  };
  for (int watches = 2; watches > 0 && !has_ended(Json(state)); --watches) api_->watch_pod(name_, has_ended);
  return {kubernetes::why_pod_has_ended(state, api_->events_of(name_)), kubernetes::container_status(state, container)};
}

}  // namespace keepup
