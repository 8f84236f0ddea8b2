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
#include "sync/stream.h"
#include "wire/client_messages.h"
#include "wire/codec.h"
#include "wire/stream_link.h"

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

// Each lie comes after an honest change, which must not land either.
std::vector<sync::Entry> lying_changes(const std::string& kind, std::uint16_t workspace) {
  const auto file = [&](const std::string& key) { return sync::Entry{workspace, key, S_IFREG | 0644, 1}; };
  const std::map<std::string, std::vector<sync::Entry>> lies{
      {"dots", {file("./z/../../outside")}},
      {"absolute", {file("/tmp/outside")}},
      {"link", {{workspace, "./link", S_IFLNK | 0777, 2}, file("./link/outside")}},
      {"device", {{workspace, "./device", S_IFCHR | 0666}}},
      {"huge", {{workspace, "./huge", S_IFREG | 0644, UINT64_MAX}}},
      {"twice", {file("./honest")}},
      {"root", {{static_cast<std::uint16_t>(workspace + 1), "./outside", S_IFREG | 0644, 1}}},
      {"setuid", {{workspace, "./setuid", S_IFREG | 06755, 1}}}};
  std::vector<sync::Entry> entries{file("./honest")};
  append_all(entries, lies.at(kind));
  return entries;
}

// On another machine, the lie is the command's last word, and is told about the files that it has changed.
void lie_remotely() {
  auto stream_link =
      std::make_unique<wire::StreamLink>(Fd(STDIN_FILENO), Fd(STDOUT_FILENO), wire::StreamLink::End::guest);
  sync::Stream files(stream_link->take_bulk_stream(), Duration(-1));
  stream_link->start();
  wire::HostLink link(std::move(stream_link));
  link.receive();
  link.send(wire::Ready{});
  std::string kind;
  for (;;) {
    const auto request = files.receive<sync::Request>(SIZE_MAX);
    if (const auto* put = std::get_if<sync::Put>(&request); put != nullptr && put->entry.has_content())
      files.receive_content([](std::string_view /*piece*/) {});
    if (const auto* offer = std::get_if<sync::Offer>(&request)) files.send(std::string(offer->ids.size(), '0'));
    if (std::holds_alternative<sync::Commit>(request)) {
      files.send(std::string());
      files.flush();
      const auto start = std::get<wire::Start>(link.receive()->message);
      kind = start.argv.back();
      link.untyped().finish_streams(start.command);
      link.send(wire::Exited{.command = start.command});
    }
    if (std::holds_alternative<sync::List>(request)) files.send(sync::Batch{lying_changes(kind, 1), true});
    if (const auto* fetch = std::get_if<sync::Fetch>(&request)) {
      for (std::size_t i = 0; i < fetch->entries.size(); ++i) files.send_no_content();
    }
  }
}

}  // namespace
}  // namespace keepup

int main(int argc, char** /*argv*/) {
  using namespace keepup;
  try {
    if (argc > 1) lie_remotely();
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
