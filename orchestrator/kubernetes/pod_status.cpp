#include "kubernetes/pod_status.h"

namespace keepup::kubernetes {
namespace {

Json::List all_statuses(const Json& pod) {
  Json::List statuses = pod["status"]["initContainerStatuses"].list();
  append_all(statuses, pod["status"]["containerStatuses"].list());
  return statuses;
}

Json::List all_containers(const Json& pod) {
  Json::List containers = pod["spec"]["initContainers"].list();
  append_all(containers, pod["spec"]["containers"].list());
  return containers;
}

// The item of a list whose member `key` has that text; else null.
Json item_with(const Json::List& items, const char* key, std::string_view text) {
  const auto found = std::ranges::find_if(items, [&](const Json& item) { return item[key].text() == text; });
  return found == items.end() ? Json() : *found;
}

const Json& termination_of(const Json& status) {
  return status["state"]["terminated"].is_null() ? status["lastState"]["terminated"] : status["state"]["terminated"];
}

}  // namespace

Json container_status(const Json& pod, const std::string& container) {
  return item_with(all_statuses(pod), "name", container);
}

bool ran_out_of_memory(const Json& container_status) {
  return termination_of(container_status)["reason"].text() == "OOMKilled";
}

std::string describe_exit(const Json& container_status) {
  const Json& end = termination_of(container_status);
  if (end.is_null()) return {};
  if (ran_out_of_memory(container_status)) return "ran out of memory";
  if (end["reason"].text() == "StartError") return cat("could not be started: ", end["message"].text());
  return cat("exited with status ", end["exitCode"].integer());
}

std::string why_pod_has_ended(const Json& pod, const Json::List& events) {
  const Json& status = pod["status"];
  const Json disruption = item_with(status["conditions"].list(), "type", "DisruptionTarget");
  if (status["reason"].text() == "DeadlineExceeded") return "its pod reached its deadline; raise kubernetes.deadline";
  if (status["reason"].text() == "Evicted") return cat("its pod was evicted: ", status["message"].text());
  if (disruption["status"].text() == "True") return cat("its pod was evicted: ", disruption["message"].text());
  if (status["reason"].is_text())
    return cat("its pod was ended (", status["reason"].text(), "): ", status["message"].text());
  if (!pod.is_null() && pod["metadata"]["deletionTimestamp"].is_null()) return {};
  for (const char* reason : {"Evicted", "Preempted", "TaintManagerEviction"}) {
    if (const Json event = item_with(events, "reason", reason); !event.is_null())
      return cat("its pod was evicted: ", event["message"].text());
  }
  return "its pod was deleted or evicted";
}

std::string why_unschedulable(const Json& pod) {
  const Json scheduled = item_with(pod["status"]["conditions"].list(), "type", "PodScheduled");
  return scheduled["reason"].text() == "Unschedulable" ? scheduled["message"].text() : "";
}

std::optional<Error> start_failure(const Json& pod, const Json::List& events) {
  if (const std::string why = why_pod_has_ended(pod, events); !why.empty())
    return Error(cat("the sandbox could not be started: ", why), "run again");
  for (const Json& status : all_statuses(pod)) {
    const std::string& reason = status["state"]["waiting"]["reason"].text();
    const std::string& message = status["state"]["waiting"]["message"].text();
    if (has_text(reason, "Image")) {
      return Error(cat("the cluster cannot pull the image '", status["image"].text(), "' (", reason, "): ", message),
                   status["name"].text() == "helper"
                       ? "set kubernetes.helper_image to one that it can pull, with sh, head, tar and timeout"
                       : "check the name, and the pull secrets of the namespace's default service account");
    }
    if (reason.ends_with("Error")) return Error(cat("the cluster cannot start a container (", reason, "): ", message));
  }
  // The node tries these again for ever, and only an event tells of them. One failure can be chance.
  for (const char* reason : {"FailedCreatePodSandBox", "FailedMount", "FailedAttachVolume"}) {
    std::int64_t count = 0;
    for (const Json& event : events) {
      if (event["reason"].text() == reason && (count += std::max<std::int64_t>(event["count"].integer(), 1)) > 1)
        return Error(cat("the node cannot start the pod (", reason, "): ", event["message"].text()));
    }
  }
  return std::nullopt;
}

std::string unsafe_mutation(const Json& asked, const Json& admitted) {
  for (const char* key : {"hostNetwork", "hostPID", "hostIPC", "shareProcessNamespace"}) {
    if (admitted["spec"][key].boolean()) return cat("set ", key);
  }
  for (const Json& volume : admitted["spec"]["volumes"].list()) {
    if (volume["hostPath"].is_object()) return cat("mounted the node's ", volume["hostPath"]["path"].text());
  }
  const Json::List containers = all_containers(asked);
  const auto added = [](const Json& one) { return one["securityContext"]["capabilities"]["add"].list(); };
  for (const Json& now : all_containers(admitted)) {
    const Json own = item_with(containers, "name", now["name"].text());
    // It would share the sandbox's loopback, and could open the network again.
    if (own.is_null()) return cat("added the container ", now["name"].text());
    if (added(now).size() > added(own).size()) return "added a capability";
    if (now["securityContext"]["privileged"].boolean()) return "made a container privileged";
    for (const Json& mount : now["volumeMounts"].list()) {
      if (item_with(own["volumeMounts"].list(), "mountPath", mount["mountPath"].text()).is_null())
        return cat("mounted a volume at ", mount["mountPath"].text());
    }
  }
  return {};
}

}  // namespace keepup::kubernetes
