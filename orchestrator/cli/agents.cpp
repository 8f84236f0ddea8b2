#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

#include "agents/hook.h"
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

wire::Launch base_launch(const Arguments& arguments) {
  wire::Launch launch{.name = arguments.get("--name"), .invocation = invocation_of(arguments)};
  if (!launch.name.empty() && arguments.has("--profile"))
    throw Error("--profile cannot change a sandbox that is up", "drop it, or drop --name");
  return launch;
}

// An agent goes on with the call if its hook crashes or is slow, so both have to end as a block.
void block_on_failure(Duration patience) {
  for (const int number : {SIGALRM, SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGABRT, SIGSEGV, SIGBUS}) {
    std::signal(number, [](int /*number*/) {
      write_all(STDERR_FILENO, "keepup: error: no decision was reached, so the call is blocked\n");
      _exit(agents::hook_blocks);
    });
  }
  alarm(static_cast<unsigned>(std::chrono::ceil<std::chrono::seconds>(patience).count()));
}

std::string read_event() {
  std::string text;
  std::array<char, 65536> buffer;
  for (ssize_t count = 0; (count = read(STDIN_FILENO, buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), static_cast<std::size_t>(count));
    if (text.size() > largest_request) throw Error(cat("the event is larger than ", format_size(largest_request)));
  }
  return text;
}

int hook(const Arguments& arguments) {
  block_on_failure(std::chrono::seconds(20) +
                   (arguments.has("--wait") ? arguments.parse("--wait", parse_duration) : Duration(0)));
  agents::HookSettings settings{base_launch(arguments)};
  // A profile's own `wait` could outlast the agent's patience.
  if (!arguments.has("--wait")) settings.launch.invocation.overrides.push_back({"--wait", "wait", "0"});
  for (const auto& [option, value] : arguments.given) {
    if (option->names != "--name") settings.flags.insert(settings.flags.end(), {long_name(*option), value});
  }
  print(cat(agents::answer_hook(Json::parse(read_event()), std::move(settings)).dump(), '\n'));
  return 0;
}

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

Commands agent_commands() {
  const std::vector<Option> options =
      profile_options({{"--name", "NAME", "use this sandbox, which is up, instead of a fresh one each time"}});
  return {{"hook", "Decide an agent's tool call, as a PreToolUse hook",
           "keepup hook --profile workspace-write < event.json", hook, options},
          {"mcp", "Serve sandbox tools to an agent over stdio", "keepup mcp --profile workspace-write", mcp, options},
          {"serve", "Serve the HTTP API to a harness", "keepup serve --socket /run/user/1000/keepup.sock", serve,
           profile_options({{"--socket", "PATH", "listen here instead of api.sock in the state folder"},
                            {"--port", "N", "listen on loopback TCP, with a token; 0 picks a port"},
                            {"--token-file", "FILE", "holds the token, in place of KEEPUP_API_TOKEN"}})}};
}

}  // namespace keepup::cli
