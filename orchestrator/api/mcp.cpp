#include "api/mcp.h"

#include <unistd.h>

#include <csignal>
#include <map>

#include "api/fields.h"
#include "api/mcp_tools.h"
#include "base/error.h"
#include "base/workers.h"

namespace keepup::api {
namespace {

enum RpcCode {
  parse_error = -32700,
  invalid_request = -32600,
  unknown_method = -32601,
  invalid_params = -32602,
  busy = -32000
};

constexpr std::array protocol_versions{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};
constexpr std::size_t most_calls = 32;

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
    if (method == "ping") return reply(id, "result", Json::object());
    if (method == "tools/list") return reply(id, "result", Json::object({{"tools", McpTools::list()}}));
    if (method == "tools/call") return call(id, parameters["name"].text(), parameters["arguments"]);
    fail(id, unknown_method, cat("unknown method '", method.substr(0, 80), "'"));
  }

  Json greeting(const std::string& wanted) const {
    return Json::object({{"protocolVersion", contains(protocol_versions, wanted) ? wanted : protocol_versions.front()},
                         {"capabilities", Json::object({{"tools", Json::object()}})},
                         {"serverInfo", Json::object({{"name", "keepup"}, {"version", version_}})}});
  }

  void call(const Json& id, const std::string& name, const Json& arguments) {
    if (!McpTools::has(name)) return fail(id, invalid_params, cat("unknown tool '", name.substr(0, 80), "'"));
    const auto cancelled = std::make_shared<Event>();
    if (!track(id, cancelled)) return fail(id, invalid_request, "a call with this id is still running");
    const bool started = calls_.start([=, this] {
      const Json result = result_of(name, arguments, cancelled->fd());
      track(id, nullptr);
      if (!wait_readable(cancelled->fd(), {})) reply(id, "result", result);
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

}  // namespace keepup::api
