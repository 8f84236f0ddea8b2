#include "kubernetes/api.h"

#include <unistd.h>

#include "kubernetes/exec_stream.h"

namespace keepup::kubernetes {
namespace {

constexpr long unauthorized = 401;
constexpr long forbidden = 403;
constexpr long no_such_object = 404;
constexpr long too_many_requests = 429;

}  // namespace

Api::Api(Cluster cluster, const std::string& in_namespace, Duration patience)
    : cluster_(std::move(cluster)),
      namespace_(in_namespace.empty() ? cluster_.default_namespace : in_namespace),
      patience_(patience) {}

HttpRequest Api::request(const char* method, const std::string& path) const {
  return {.method = method, .url = cluster_.url + path, .silence_limit = patience_};
}

HttpRequest Api::pods_request(const char* method, const std::string& rest) const {
  return request(method, cat("/api/v1/namespaces/", url_escape(namespace_), "/pods", rest));
}

Error Api::unreachable(const std::string& cause) const {
  return Error(cat("cannot reach the cluster '", cluster_.name, "' at ", cluster_.server, ": ", cause),
               "check it with 'kubectl version'");
}

// A busy cluster asks for another try, and so does a quota that many pods claim at once.
HttpResponse Api::send(const HttpRequest& request) const {
  for (int tries = 1;; ++tries) {
    HttpRequest whole = request;
    login_.add_to(whole);
    HttpResponse response = http_exchange(whole);
    if (!response.failure.empty() && response.status == 0) throw unreachable(response.failure);
    const bool is_busy =
        response.status == too_many_requests || (response.status == 409 && has_text(response.body, "resourcequotas"));
    if (response.status == unauthorized ? tries > 1 || !login_.forget() : !is_busy || tries == 10) return response;
    if (is_busy) usleep(100'000 * static_cast<unsigned>(tries));
  }
}

void Api::refuse(const std::string& doing, long status, const std::string& body) const {
  std::string reason = Json::parse_or_null(body)["message"].text();
  if (reason.empty()) reason = body.empty() ? cat("status ", status) : abridged(trim(body), 500);
  const std::string message = cat("the cluster '", cluster_.name, "' could not ", doing, ": ", reason);
  if (has_text(reason, "violates PodSecurity")) throw PodSecurityRefusal(message);
  if (has_text(reason, "quota"))
    throw Error(message, "wait for other pods to end, change the profile's limits, or ask for more quota");
  if (status == unauthorized) throw Error(message, "log in again, as you would for kubectl");
  if (status == forbidden && has_text(reason, " cannot "))
    throw Error(message, cat("ask for the Role in docs/kubernetes-role.yaml in the namespace ", namespace_));
  throw Error(message, "check the profile's kubernetes settings");
}

Json Api::call(const HttpRequest& request, const std::string& doing) const {
  const HttpResponse response = send(request);
  if (!response.failure.empty()) throw unreachable(response.failure);
  if (response.status >= 300) refuse(doing, response.status, response.body);
  return Json::parse_or_null(response.body);
}

std::string Api::version() const { return call(request("GET", "/version"), "give its version")["gitVersion"].text(); }

Json Api::create_pod(const Json& pod) const {
  const std::string body = pod.dump();
  HttpRequest create = pods_request("POST", "");
  create.headers = {"Content-Type: application/json"};
  create.body = body;
  return call(create, "create the pod");
}

Json Api::pod(const std::string& name) const {
  const Json found = call(pods_request("GET", cat("?fieldSelector=metadata.name%3D", name)), "show the pod")["items"];
  return found.list().empty() ? Json() : found.list().front();
}

bool Api::watch_pod(const std::string& name, const std::function<bool(const Json&)>& is_enough) const {
  constexpr std::size_t longest_event = std::size_t{4} << 20U;
  // With no version, a server on an older etcd sends nothing until some pod changes again.
  HttpRequest watch =
      pods_request("GET", cat("?watch=1&resourceVersion=0&timeoutSeconds=2&fieldSelector=metadata.name%3D", name));
  std::string pending;
  std::string stray;
  bool has_enough = false;
  watch.on_data = [&](std::string_view data) {
    pending.append(data);
    for (std::size_t end = 0; !has_enough && (end = pending.find('\n')) != std::string::npos;
         pending.erase(0, end + 1)) {
      const Json event = Json::parse_or_null(pending.substr(0, end));
      if (!event["object"]["spec"].is_object()) stray = pending.substr(0, end);
      if (event["object"]["spec"].is_object()) has_enough = is_enough(event["object"]);
    }
    return !has_enough && pending.size() < longest_event;
  };
  if (const long status = send(watch).status; status >= 300) refuse("watch the pod", status, stray);
  return has_enough;
}

void Api::delete_pod(const std::string& name) const {
  const HttpResponse response = send(pods_request("DELETE", cat('/', name, "?gracePeriodSeconds=0")));
  if (response.status >= 300 && response.status != no_such_object)
    refuse("remove the pod", response.status, response.body);
}

Json::List Api::pods_labelled(const std::string& label) const {
  return call(pods_request("GET", cat("?labelSelector=", url_escape(label))), "list pods")["items"].list();
}

Json::List Api::events_of(const std::string& pod) const {
  const std::string path = cat("/api/v1/namespaces/", url_escape(namespace_), "/events");
  const HttpResponse response = send(request("GET", cat(path, "?fieldSelector=involvedObject.name%3D", pod)));
  return Json::parse_or_null(response.body)["items"].list();
}

FarStreams Api::exec(const std::string& pod, const std::string& container, const Strings& command) const {
  std::string query = cat("stdin=true&stdout=true&stderr=true&container=", container);
  for (const std::string& word : command) query += cat("&command=", url_escape(word));
  HttpRequest upgrade = pods_request("GET", cat('/', pod, "/exec?", query));
  login_.add_to(upgrade);
  ExecAttempt attempt;
  try {
    attempt = open_exec(upgrade);
  } catch (const Error& error) {
    throw unreachable(error.what());
  }
  if (!attempt.streams.in) refuse("run a program in the pod", attempt.status, attempt.body);
  return std::move(attempt.streams);
}

void Api::read_log(const std::string& pod, const std::string& query,
                   const std::function<void(std::string_view)>& on_text,
                   const std::function<bool()>& still_wanted) const {
  HttpRequest log = pods_request("GET", cat('/', pod, "/log?", query));
  log.silence_limit = std::chrono::hours(1);
  log.still_wanted = still_wanted;
  log.on_data = [&](std::string_view data) {
    on_text(data);
    return true;
  };
  send(log);
}

}  // namespace keepup::kubernetes
