// Stands in for keepup-guest. In a sandbox with a mount named lie-KIND it tells that kind of lie; in any other it is
// honest.
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <random>

#include "base/files.h"
#include "base/path.h"
#include "base/sockets.h"
#include "base/units.h"
#include "guest/setup.h"
#include "guest/supervisor.h"
#include "wire/client_messages.h"
#include "wire/codec.h"

namespace keepup {
namespace {

void send_garbage(wire::HostLink& link) {
  std::mt19937 random(7);
  for (int frame = 0; frame < 100; ++frame) {
    std::string bytes(random() % 200, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    link.untyped().send(bytes, {});
  }
}

// Asks for what the fence forbids, and sends what only a person or the daemon may.
void forge(wire::HostLink& link, const wire::Start& start) {
  const std::string base = parent_of(start.folder);
  std::uint64_t request = 0;
  for (const char* name :
       {"outside", "work/../outside", "work/.git/hooks/pre-commit", "work/made", "home/.local/state/keepup/made"}) {
    link.send(wire::WriteAttempt{.request = ++request,
                                 .command = start.command,
                                 .path = child_of(base, name),
                                 .flags = O_WRONLY | O_CREAT,
                                 .mode = 04755});
    link.receive();
  }
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  write_all(ends[1], "GET / HTTP/1.0\r\n\r\n");
  for (const char* host : {"", "localhost", "127.0.0.1", "files.test"})
    link.send(wire::Connection{host, parse_port(start.argv.back())}, {ends[0]});
  for (std::uint64_t other = 0; other < 10; ++other) {
    if (other != start.command) link.send(wire::Exited{.command = other});
    link.send(wire::Dialed{other});
  }
  usleep(300'000);
  for (std::int64_t approval = 1; approval < 10; ++approval)
    link.untyped().send(wire::encode(wire::FromClient(wire::PromptReply{approval, wire::Choice::project})), {});
}

// It never reads a reply.
void flood(wire::HostLink& link, const wire::Start& start, std::size_t size) {
  for (std::uint64_t request = 0;; ++request) {
    const wire::ProgramAttempt attempt{request, start.command, "/bin/rm", {"rm", cat(request, std::string(size, 'x'))}};
    if (!link.send(attempt) || !link.send(wire::Connection{cat("name", request, ".test"), 80})) return;
  }
}

void lie(wire::HostLink& link, const std::string& kind) {
  link.send(guest::set_up(std::get<wire::Setup>(link.receive()->message)));
  const auto start = std::get<wire::Start>(link.receive()->message);
  link.send(wire::Started{start.command});
  if (kind == "garbage") send_garbage(link);
  if (kind == "oversized") write_all(link.fd(), "\xff\xff\xff\x7f");
  if (kind == "forged") forge(link, start);
  if (kind == "flood") flood(link, start, 10);
  if (kind == "heavy") flood(link, start, std::size_t{4} << 20U);
  pause();
}

}  // namespace
}  // namespace keepup

int main() {
  using namespace keepup;
  try {
    wire::HostLink link(connect_unix(child_of(wire::guest_folder, wire::link_name)));
    const std::string mounts = best_effort::read_file("/proc/self/mounts");
    const std::size_t mark = mounts.find("/lie-");
    mark == std::string::npos ? guest::supervise(link)
                              : lie(link, mounts.substr(mark + 5, mounts.find(' ', mark) - mark - 5));
    return 0;
  } catch (const std::exception&) {
    return 1;
  }
}
