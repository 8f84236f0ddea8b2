#include "agents/mcp.h"

#include <unistd.h>

#include <csignal>
#include <map>

#include "agents/mcp_tools.h"
#include "base/error.h"
#include "base/json_fields.h"
#include "base/workers.h"

namespace keepup::agents {
namespace {

enum RpcCode {
  parse_error = -32700,
  invalid_request = -32600,
  unknown_method = -32601,
  invalid_params = -32602,
  busy = -32000,
  unsupported_version = -32022
};

// From this revision on there is no handshake: each request names its version, and each result its type.
constexpr const char* stateless_version = "2026-07-28";
constexpr std::array handshake_versions{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};
constexpr std::size_t most_calls = 32;

Strings supported_versions() {
  Strings versions{stateless_version};
  versions.insert(versions.end(), handshake_versions.begin(), handshake_versions.end());
  return versions;
}

Json capabilities() { return Json::object({{"tools", Json::object()}}); }

// For a result that stays the same as long as this program does.
Json cacheable(Json result) { return result.set("ttlMs", 3'600'000).set("cacheScope", "private"); }

class McpServer {
 public:
  McpServer(wire::Launch base, std::string version) : tools_(std::move(base)), version_(std::move(version)) {}

  void run() {
    std::array<char, 65536> buffer;
    for (ssize_t count = 0; (count = TEMP_FAILURE_RETRY(read(STDIN_FILENO, buffer.data(), buffer.size()))) > 0;) {
      take({buffer.data(), static_cast<std::size_t>(count)});
    }
    take("\n");
    // A script that closes stdin after its last request still gets the replies that are nearly ready.
    calls_.wait_idle(std::chrono::seconds(1));
    const std::lock_guard lock(mutex_);
    for (const auto& call : running_) call.second->set();
  }

 private:
  void take(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::size_t end = std::min(bytes.find('\n'), bytes.size());
      if (line_.size() <= largest_request) line_.append(bytes.substr(0, end));
      if (end == bytes.size()) return;
      bytes.remove_prefix(end + 1);
      on_line(std::exchange(line_, {}));
    }
  }

  void on_line(const std::string& line) {
    if (line.size() > largest_request)
      return fail({}, invalid_request, cat("a message may be at most ", format_size(largest_request)));
    if (trim(line).empty()) return;
    try {
      on_message(Json::parse(line));
    } catch (const Error& error) {
      fail({}, parse_error, error.what());
    }
  }

  void on_message(const Json& message) {
    const Json& id = message["id"];
    const Json& parameters = message["params"];
    const std::string& method = message["method"].text();
    if (message["jsonrpc"].text() != "2.0" || method.empty() || id.is_object() || id.is_list()) {
      return fail(id.is_object() || id.is_list() ? Json() : id, invalid_request,
                  "this is not one JSON-RPC 2.0 request");
    }
    if (method == "notifications/cancelled") return cancel(parameters["requestId"]);
    if (id.is_null()) return;
    if (method == "initialize") return reply(id, "result", greeting(parameters["protocolVersion"].text()));
    const Json& version = parameters["_meta"]["io.modelcontextprotocol/protocolVersion"];
    if (!version.is_null() && !contains(supported_versions(), version.text())) {
      return reply(
          id, "error",
          Json::object(
              {{"code", static_cast<int>(unsupported_version)},
               {"message", "Unsupported protocol version"},
               {"data", Json::object({{"supported", supported_versions()}, {"requested", version.plain()}})}}));
    }
    const bool stateless = version.text() == stateless_version;
    if (method == "server/discover") {
      return succeed(
          id, cacheable(Json::object({{"supportedVersions", supported_versions()}, {"capabilities", capabilities()}})),
          true);
    }
    if (method == "ping" && !stateless) return succeed(id, Json::object(), false);
    if (method == "tools/list") {
      const Json tools = Json::object({{"tools", McpTools::list()}});
      return succeed(id, stateless ? cacheable(tools) : tools, stateless);
    }
    if (method == "tools/call") return call(id, parameters["name"].text(), parameters["arguments"], stateless);
    fail(id, unknown_method, cat("unknown method '", method.substr(0, 80), "'"));
  }

  Json identity() const { return Json::object({{"name", "keepup"}, {"version", version_}}); }

  Json greeting(const std::string& wanted) const {
    return Json::object(
        {{"protocolVersion", contains(handshake_versions, wanted) ? wanted : handshake_versions.front()},
         {"capabilities", capabilities()},
         {"serverInfo", identity()}});
  }

  void call(const Json& id, const std::string& name, const Json& arguments, bool stateless) {
    if (!McpTools::has(name)) return fail(id, invalid_params, cat("unknown tool '", name.substr(0, 80), "'"));
    const auto cancelled = std::make_shared<Event>();
    if (!track(id, cancelled)) return fail(id, invalid_request, "a call with this id is still running");
    const bool started = calls_.start([=, this] {
      const Json result = result_of(name, arguments, cancelled->fd());
      track(id, nullptr);
      if (!wait_readable(cancelled->fd(), {})) succeed(id, result, stateless);
    });
    if (started) return;
    track(id, nullptr);
    fail(id, busy, cat(most_calls, " calls are already running"));
  }

  Json result_of(const std::string& name, const Json& arguments, int cancelled) const {
    try {
      return tools_.call(name, arguments, cancelled);
    } catch (const std::exception& error) {
      return tool_result(render_error(error), true);
    }
  }

  // Forgets the call when given nothing.
  bool track(const Json& id, const std::shared_ptr<Event>& cancelled) {
    const std::lock_guard lock(mutex_);
    return cancelled ? running_.emplace(id.dump(), cancelled).second : running_.erase(id.dump()) > 0;
  }

  void cancel(const Json& id) {
    const std::lock_guard lock(mutex_);
    if (const auto found = running_.find(id.dump()); found != running_.end()) found->second->set();
  }

  void succeed(const Json& id, Json result, bool stateless) {
    if (stateless)
      result.set("resultType", "complete")
          .set("_meta", Json::object({{"io.modelcontextprotocol/serverInfo", identity()}}));
    reply(id, "result", result);
  }

  void fail(const Json& id, int code, const std::string& message) {
    reply(id, "error", Json::object({{"code", code}, {"message", message}}));
  }

  void reply(const Json& id, const char* member, const Json& value) {
    const std::string line = cat(Json::object({{"jsonrpc", "2.0"}, {"id", id}, {member, value}}).dump(), '\n');
    const std::lock_guard lock(writing_);
    write_all(STDOUT_FILENO, line);
  }

  const McpTools tools_;
  const std::string version_;
  std::string line_;
  std::mutex writing_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Event>> running_;
  Workers calls_{most_calls};
};

}  // namespace

void serve_mcp(wire::Launch base, const std::string& version) {
  std::signal(SIGPIPE, SIG_IGN);
  McpServer(std::move(base), version).run();
}

}  // namespace keepup::agents
