#include <sys/mman.h>
#include <unistd.h>

#include "agents/mcp.h"
#include "base/files.h"
#include "base/json_fields.h"
#include "base/path.h"
#include "cli/context.h"
#include "cli/report.h"
#include "cli/stripped_variables.h"
#include "wire/codec.h"
#include "wire/serve_settings.h"

namespace keepup::cli {
namespace {

constexpr std::size_t shortest_token = 16;

int mcp(const Arguments& arguments) {
  for (const auto& [name, value] : stripped_variables(current_environment()))
    setenv(name.c_str(), value.c_str(), 0);  // NOLINT(concurrency-mt-unsafe): no other thread has started
  wire::Launch launch = base_launch(arguments);
  launch.project = absolute_path(arguments.get("--cd"), launch.invocation.folder);
  agents::serve_mcp(launch, KEEPUP_VERSION);
  return 0;
}

std::string read_token(const Arguments& arguments) {
  const std::string file = arguments.get("--token-file");
  const auto text = file.empty() ? variable(current_environment(), "KEEPUP_API_TOKEN") : read_file(file);
  if (!text) throw Error(cat("--token-file: ", file, " does not exist"), "check the path");
  std::string token(trim(*text));
  if (token.size() < shortest_token) {
    throw Error(
        cat("--port needs a token of at least ", shortest_token, " characters, since any user can reach a port"),
        "set KEEPUP_API_TOKEN, or give --token-file");
  }
  return token;
}

int serve(const Arguments& arguments) {
  wire::ServeSettings settings{invocation_of(arguments)};
  if (arguments.has("--port") ? arguments.has("--socket") : arguments.has("--token-file"))
    throw Error("a token goes with --port, and --socket with neither", "give --socket, or --port and a token");
  if (arguments.has("--port")) {
    settings.port = arguments.get("--port") == "0" ? 0 : arguments.parse("--port", parse_port);
    settings.token = read_token(arguments);
  } else {
    settings.socket_path = arguments.has("--socket") ? absolute_path(arguments.get("--socket"), current_folder())
                                                     : child_of(folders_of(current_environment()).state, "api.sock");
  }
  const Fd file(memfd_create("settings", 0));
  const Strings argv{child_of(programs_folder(), "keepupd"), "--serve", proc_path(file.get())};
  if (write_all(file.get(), wire::encode(settings))) execv(argv[0].c_str(), c_strings(argv).data());
  throw system_error(cat("cannot run ", argv[0]), "keepup, keepupd and keepup-guest must be in one folder");
}

}  // namespace

Commands server_commands() {
  return {{"mcp", "Serve sandbox tools to an agent over stdio", "keepup mcp --profile workspace-write", mcp,
           profile_options({name_option()})},
          {"serve", "Serve the HTTP API to a harness", "keepup serve --socket /run/user/1000/keepup.sock", serve,
           profile_options({{"--socket", "PATH", "listen here instead of api.sock in the state folder"},
                            {"--port", "N", "listen on loopback TCP, with a token; 0 picks a port"},
                            {"--token-file", "FILE", "holds the token, in place of KEEPUP_API_TOKEN"}})}};
}

}  // namespace keepup::cli
