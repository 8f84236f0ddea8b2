// Implements the tools that the MCP server offers. None of them answers a request or changes the profile, so an agent
// cannot widen its own fence.
#pragma once

#include "base/json.h"
#include "wire/client_messages.h"

namespace keepup::agents {

class McpTools {
 public:
  // `base` holds the profile, or the name of a sandbox that is up. Throws if it cannot be loaded.
  explicit McpTools(wire::Launch base);

  static Json list();
  static bool has(const std::string& name);
  // A tool's result. Throws Error for bad arguments or a failure. It ends early once `cancelled` is readable.
  Json call(const std::string& name, const Json& arguments, int cancelled) const;

 private:
  Json run_command(const Json& arguments, int cancelled) const;
  Json status() const;
  Json request_access(const Json& arguments) const;

  wire::Launch base_;
  std::string workspace_;
};

Json tool_result(const std::string& text, bool is_error);

}  // namespace keepup::agents
