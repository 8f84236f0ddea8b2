#include "engine/engine.h"

#include <unistd.h>

#include <cerrno>

#include "base/error.h"
#include "base/json_fields.h"
#include "base/path.h"
#include "base/sockets.h"
#include "engine/attach.h"
#include "engine/engine_peer.h"
#include "engine/progress.h"

namespace keepup {
namespace {

constexpr std::int64_t oldest_minor = 40;
constexpr std::int64_t newest_minor = 47;
// A layer or a build step can be silent for a long time.
constexpr Duration transfer_patience = std::chrono::minutes(30);
constexpr long http_not_found = 404;
constexpr long http_conflict = 409;

Error refusal(const std::string& doing, const std::string& body) {
  const std::string message = Json::parse_or_null(body)["message"].text();
  return Error(cat("the engine could not ", doing, ": ", message.empty() ? trim(body).substr(0, 500) : message));
}

std::string label_filter(const std::string& label) {
  return cat("filters=", url_escape(Json::object({{"label", Strings{label}}}).dump()));
}

std::vector<Labelled> labelled_in(const Json& listed, const char* id_key) {
  std::vector<Labelled> found;
  for (const Json& one : listed.list()) found.push_back({one[id_key].text(), plain_members(one["Labels"].members())});
  return found;
}

}  // namespace

std::string choose_api_version(const std::string& offered) {
  const std::int64_t minor = offered.starts_with("1.") ? parse_integer(offered.substr(2)).value_or(0) : 0;
  if (minor < oldest_minor)
    throw Error(cat("the engine speaks API version '", offered, "'"), "keepup needs Docker 19.03 (API 1.40) or newer");
  return cat("1.", std::min(minor, newest_minor));
}

Engine::Engine(EngineAddress address) : address_(std::move(address)), peer_(peer_for(address_)) {
  HttpRequest ping = request("GET", "/_ping");
  ping.silence_limit = address_.ping_patience;
  const HttpResponse reply = send(ping);
  const Strings& headers = reply.headers;
  if (reply.status >= 300 && !address_.is_local())
    throw unreachable(cat("it answered ", reply.status, ": ", abridged(trim(reply.body), 200)));
  version_ = choose_api_version(header_value(headers, "Api-Version"));
  // The socket's peer tells whether the engine is rootless. The engine's /info is slow to fetch, and Podman 4 does not
  // say.
  const uid_t runs_as = peer_of(connect_unix(address_.socket).get()).uid;
  traits_ = {.is_podman = !header_value(headers, "Libpod-Api-Version").empty(),
             .is_rootless = runs_as != 0 && runs_as == geteuid()};
}

HttpRequest Engine::request(const std::string& method, const std::string& path) const {
  HttpRequest made{.method = method,
                   .url = cat(base_url_of(address_), version_.empty() ? "" : "/v", version_, path),
                   .peer = peer_,
                   .silence_limit = address_.patience};
  if (method == "POST") made.body = "";
  return made;
}

Error Engine::unreachable(const std::string& cause) const {
  return Error(cat("cannot reach the Docker engine at ", address_.url, " (from ", address_.origin, "): ", cause),
               peer_.tunnel.argv.empty()
                   ? "check the address, DOCKER_TLS_VERIFY and the certificates with 'docker info'"
                   : "check that 'docker info' works with no question from ssh");
}

HttpResponse Engine::send(const HttpRequest& request) const {
  HttpResponse response = http_exchange(request);
  if (response.failure.empty()) return response;
  if (!address_.is_local()) throw unreachable(response.failure);
  const std::string engine = cat("the Docker engine at ", address_.socket,
                                 address_.origin.empty() ? "" : cat(" (from ", address_.origin, ")"));
  if (connect_unix(address_.socket))
    throw Error(cat(engine, " failed: ", response.failure), "check that the engine is healthy with 'docker info'");
  if (errno == EACCES)
    throw system_error(cat("cannot use ", engine),
                       cat(address_.alternative.empty() ? ""
                                                        : cat("to use your other engine, set DOCKER_HOST=unix://",
                                                              address_.alternative, "; or "),
                           "ask to be added to the group that owns the socket (usually 'docker'), then log in again; "
                           "or use --backend process"));
  throw system_error(
      cat("cannot reach ", engine),
      "start Docker or Podman, point DOCKER_HOST at a running engine, or use --backend process, which needs none");
}

std::string Engine::call(const HttpRequest& request, const std::string& doing) const {
  HttpResponse response = send(request);
  if (response.status >= 300) throw refusal(doing, response.body);
  return std::move(response.body);
}

std::optional<std::string> Engine::inspect(const std::string& path) const {
  const HttpResponse response = send(request("GET", cat(path, "/json")));
  if (response.status == http_not_found) return std::nullopt;
  if (response.status >= 300) throw refusal(cat("inspect ", path.substr(1)), response.body);
  return response.body;
}

void Engine::follow(HttpRequest request, const std::string& doing, const Progress& progress) const {
  ProgressReader reader(progress.report);
  request.still_wanted = progress.still_wanted;
  request.on_data = [&](std::string_view data) { return reader.feed(data); };
  const long status = send(request).status;
  const std::string failure = reader.finish();
  if (status >= 300 || !failure.empty()) throw refusal(doing, failure.empty() ? reader.stray_text() : failure);
}

EngineInfo Engine::info() const {
  const Json info = Json::parse_or_null(call(request("GET", "/info"), "describe itself"));
  return {info["ServerVersion"].text(), info["SecurityOptions"].strings(), info["DefaultRuntime"].text()};
}

std::optional<Image> Engine::inspect_image(const std::string& reference) const {
  const auto reply = inspect(cat("/images/", reference));
  if (!reply) return std::nullopt;
  const Json found = Json::parse(*reply);
  const Json& config = found["Config"];
  Image image{.id = found["Id"].text(),
              .variables = to_environment(config["Env"].strings()),
              .architecture = found["Architecture"].text(),
              .entrypoint = config["Entrypoint"].strings(),
              .command = config["Cmd"].strings(),
              .health_check = config["Healthcheck"]["Test"].strings(),
              .user = config["User"].text(),
              .folder = config["WorkingDir"].text()};
  for (const auto& volume : config["Volumes"].members()) image.volumes.push_back(absolute_path(volume.first, "/"));
  for (const auto& exposed : config["ExposedPorts"].members()) {
    const std::int64_t port = parse_integer(replace_all(exposed.first, "/tcp", "")).value_or(0);
    if (port > 0 && port <= UINT16_MAX) image.ports.push_back(static_cast<std::uint16_t>(port));
  }
  return image;
}

void Engine::import_image(const std::string& reference, std::string_view tar) const {
  HttpRequest import = request("POST", cat("/images/create?fromSrc=-&repo=", url_escape(reference)));
  import.headers = {"Content-Type: application/x-tar"};
  import.body = tar;
  follow(import, cat("import ", reference), {});
}

void Engine::pull_image(const std::string& reference, const std::string& auth, const Progress& progress) const {
  // With no tag the engine would pull every one.
  const bool pinned = reference.find_first_of(":@", reference.rfind('/') + 1) != std::string::npos;
  HttpRequest pull =
      request("POST", cat("/images/create?fromImage=", url_escape(reference), pinned ? "" : "&tag=latest"));
  if (!auth.empty()) pull.headers = {cat("X-Registry-Auth: ", auth)};
  pull.silence_limit = transfer_patience;
  follow(pull, cat("pull ", reference), progress);
}

void Engine::build_image(const std::string& reference, const BuildRequest& build, const std::string& auth,
                         const Progress& progress) const {
  const std::string arguments = Json::object({build.arguments.begin(), build.arguments.end()}).dump();
  HttpRequest post =
      request("POST", cat("/build?forcerm=1&t=", url_escape(reference), "&dockerfile=", url_escape(build.dockerfile),
                          "&buildargs=", url_escape(arguments), "&target=", url_escape(build.target)));
  post.headers = {"Content-Type: application/x-tar", cat("X-Registry-Config: ", auth)};
  post.body = build.tar;
  post.silence_limit = transfer_patience;
  follow(post, cat("build ", build.dockerfile), progress);
}

std::string Engine::create_container(const std::string& name, const std::string& body) const {
  HttpRequest create = request("POST", cat("/containers/create?name=", url_escape(name)));
  create.headers = {"Content-Type: application/json"};
  create.body = body;
  std::string id = Json::parse_or_null(call(create, "create the container"))["Id"].text();
  if (id.empty()) throw Error("the engine created a container but gave no id");
  return id;
}

void Engine::put_files(const std::string& id, std::string_view tar) const {
  HttpRequest put = request("PUT", cat("/containers/", id, "/archive?path=/"));
  put.headers = {"Content-Type: application/x-tar"};
  put.body = tar;
  call(put, "take keepup's guest");
}

void Engine::commit_container(const std::string& id, const std::string& reference) const {
  const std::size_t colon = reference.rfind(':');
  HttpRequest commit = request("POST", cat("/commit?container=", id, "&repo=", reference.substr(0, colon),
                                           "&tag=", reference.substr(colon + 1)));
  commit.headers = {"Content-Type: application/json"};
  commit.body = "{}";
  commit.silence_limit = transfer_patience;
  call(commit, cat("make the image ", reference));
}

FarStreams Engine::attach(const std::string& id) const {
  try {
    return attach_streams(request("POST", cat("/containers/", id, "/attach?stream=1&stdin=1&stdout=1&stderr=1")));
  } catch (const Error& error) {
    throw error.at("cannot attach to the container");
  }
}

void Engine::start_container(const std::string& id) const {
  call(request("POST", cat("/containers/", id, "/start")), "start the container");
}

ContainerState Engine::container_state(const std::string& id) const {
  const Json state = Json::parse(inspect(cat("/containers/", id)).value_or("null"))["State"];
  return {state["Running"].boolean(), state["OOMKilled"].boolean(), state["ExitCode"].integer(), !state.is_null()};
}

void Engine::await_stop(const std::string& id, Duration patience, bool removes_itself) const {
  HttpRequest wait = request("POST", cat("/containers/", id, "/wait", removes_itself ? "?condition=removed" : ""));
  wait.silence_limit = patience;
  try {
    http_exchange(wait);
  } catch (const Error&) {
    return;  // Whoever removes the container next meets the same failure, and reports it.
  }
}

void Engine::kill_container(const std::string& id) const { send(request("POST", cat("/containers/", id, "/kill"))); }

void Engine::remove_container(const std::string& id) const {
  const HttpResponse response = send(request("DELETE", cat("/containers/", id, "?force=1&v=1")));
  if (response.status >= 300 && response.status != http_not_found && response.status != http_conflict) {
    throw refusal("remove the container", response.body);
  }
}

std::vector<Labelled> Engine::containers_labelled(const std::string& label) const {
  const std::string reply =
      call(request("GET", cat("/containers/json?all=1&", label_filter(label))), "list containers");
  return labelled_in(Json::parse_or_null(reply), "Id");
}

void Engine::remove_volume(const std::string& name) const {
  const HttpResponse response = send(request("DELETE", cat("/volumes/", url_escape(name))));
  if (response.status >= 300 && response.status != http_not_found) throw refusal("remove a volume", response.body);
}

std::vector<Labelled> Engine::volumes_labelled(const std::string& label) const {
  const std::string reply = call(request("GET", cat("/volumes?", label_filter(label))), "list volumes");
  return labelled_in(Json::parse_or_null(reply)["Volumes"], "Name");
}

}  // namespace keepup
