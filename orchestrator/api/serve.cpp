#include "api/serve.h"

#include <sys/stat.h>
#include <unistd.h>

#include "api/records.h"
#include "api/sandboxes.h"
#include "base/files.h"
#include "base/path.h"
#include "base/scope_exit.h"
#include "base/signals.h"
#include "base/sockets.h"
#include "client/terminal.h"
#include "plan/prepare.h"
#include "profile/built_in.h"
#include "profile/configuration.h"
#include "store/json_forms.h"

namespace keepup::api {
namespace {

Fd listen_privately(const std::string& path) {
  make_folders(parent_of(path), 0700);
  if (const auto old = best_effort::file_info(path)) {
    if (!S_ISSOCK(old->mode) || connect_unix(path))
      throw Error(cat(path, " is in use"), "stop what serves it, or name another with --socket");
    unlink(path.c_str());
  }
  const mode_t mask = umask(0177);
  const ScopeExit restore([&] { umask(mask); });
  return listen_unix(path);
}

struct Route {
  std::string method;
  std::string pattern;  // `*` is one segment; `**` is all up to the last, as a stable id may hold slashes
  std::function<ApiReply(const ApiRequest&, const std::string& matched)> handle;
};

std::optional<std::string> match(const std::string& pattern, const Strings& path) {
  const std::string text = join(path, "/");
  if (!glob_match(pattern, text) || (!has_text(pattern, "**") && split(pattern, '/').size() != path.size()))
    return std::nullopt;
  const std::size_t start = std::min(pattern.find('*'), pattern.size());
  return start == pattern.size() ? ""
                                 : text.substr(start, text.size() - start - (pattern.size() - pattern.rfind('*') - 1));
}

ApiReply dispatch(const std::vector<Route>& routes, const ApiRequest& request) {
  bool known = false;
  for (const Route& route : routes) {
    const auto matched = match(route.pattern, request.path);
    if (matched && route.method == request.method) return route.handle(request, *matched);
    known = known || matched;
  }
  return failure_reply(known ? 405 : 404, Error(cat("there is no ", request.method, " /", join(request.path, "/")),
                                                "see GET /v1/openapi.json"));
}

}  // namespace

void serve_api(const wire::ServeSettings& settings) {
  const Fd stop = stop_signals();
  const Configuration config = load_configuration(settings.invocation);
  const bool is_tcp = settings.socket_path.empty();
  const HttpSettings http{is_tcp ? listen_loopback(settings.port) : listen_privately(settings.socket_path),
                          settings.token, stop.get()};
  if (!http.listener) throw system_error(cat("cannot listen on port ", settings.port), "choose another with --port");
  const ScopeExit remove_socket([&] { unlink(settings.socket_path.c_str()); });

  Sandboxes sandboxes(settings.invocation, stop.get());
  Records records(config.caller, stop.get());
  const Json description = Json::parse(built_in_files().at("docs/openapi.json"));
  using Name = const std::string&;
  const std::vector<Route> routes{
      {"GET", "v1/openapi.json",
       [&](const ApiRequest& /*request*/, Name /*none*/) {
         return ApiReply{200, description};
       }},
      {"GET", "v1/sandboxes",
       [&](const ApiRequest& /*request*/, Name /*none*/) {
         return ApiReply{200, to_json_list(sandboxes.list())};
       }},
      {"POST", "v1/sandboxes", [&](const ApiRequest& request, Name /*none*/) { return sandboxes.create(request); }},
      {"DELETE", "v1/sandboxes/*", [&](const ApiRequest& /*request*/, Name name) { return sandboxes.destroy(name); }},
      {"POST", "v1/sandboxes/*/exec",
       [&](const ApiRequest& request, Name name) { return sandboxes.exec(request, name); }},
      {"POST", "v1/execs/*/cancel", [&](const ApiRequest& /*request*/, Name id) { return sandboxes.cancel(id); }},
      {"POST", "v1/check", [&](const ApiRequest& request, Name /*none*/) { return sandboxes.check(request); }},
      {"GET", "v1/approvals", [&](const ApiRequest& request, Name /*none*/) { return records.approvals(request); }},
      {"POST", "v1/approvals/**/resolve",
       [&](const ApiRequest& request, Name id) { return records.resolve(request, id); }},
      {"GET", "v1/log", [&](const ApiRequest& request, Name /*none*/) { return records.log(request); }},
      {"GET", "v1/events", [&](const ApiRequest& request, Name /*none*/) { return records.events(request); }}};

  print_notice(
      cat("serving on ", is_tcp ? cat("http://127.0.0.1:", local_port(http.listener.get())) : settings.socket_path));
  serve_api_requests(http, [&](const ApiRequest& request) { return dispatch(routes, request); });
}

}  // namespace keepup::api
