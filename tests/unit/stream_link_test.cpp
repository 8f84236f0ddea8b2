#include "wire/stream_link.h"

#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <random>

#include "base/sockets.h"
#include "catch.h"
#include "wire/codec.h"

using namespace keepup;
using wire::StreamLink;

namespace {

constexpr Duration link_patience = std::chrono::seconds(20);

std::unique_ptr<StreamLink> started_link(Fd socket, StreamLink::End end, Duration silence_limit = link_patience) {
  std::signal(SIGPIPE, SIG_IGN);
  Fd out = duplicate(socket.get());
  auto link = std::make_unique<StreamLink>(std::move(socket), std::move(out), end, silence_limit);
  link->start();
  return link;
}

struct StreamLinks {
  // Gives the two descriptors that the programs at each end have.
  std::pair<Fd, Fd> connect() const {
    auto [program, accepted] = loopback_pair();
    guest->send("", {accepted.get()});
    return {std::move(program), std::move(daemon->receive().value().fds.at(0))};
  }

  std::pair<Fd, Fd> wire = unix_pair();
  std::unique_ptr<StreamLink> daemon = started_link(std::move(wire.first), StreamLink::End::daemon);
  std::unique_ptr<StreamLink> guest = started_link(std::move(wire.second), StreamLink::End::guest);
};

// Nothing if the stream was reset.
std::optional<std::string> read_to_end(const Fd& fd) {
  std::string all;
  std::array<char, 65536> piece{};
  for (ssize_t count = 1; count > 0; all.append(piece.data(), static_cast<std::size_t>(count))) {
    if (!wait_readable(fd.get(), link_patience) || (count = read(fd.get(), piece.data(), piece.size())) < 0)
      return std::nullopt;
  }
  return all;
}

std::string packet(wire::Packet type, std::uint32_t stream, std::string_view payload = {}) {
  wire::Outbox outbox;
  outbox.add(type, stream, payload);
  return outbox.bytes;
}

std::string opening(std::uint32_t id, wire::StreamKind kind) {
  return packet(
      wire::Packet::message, 0,
      cat(wire::encode(std::uint64_t{0}), wire::encode(1U), wire::encode(id), wire::encode(kind), wire::encode(0U)));
}

std::string failure_after(const std::string& bytes) {
  auto [near, far] = unix_pair();
  const auto daemon = started_link(std::move(near), StreamLink::End::daemon);
  write_all(far.get(), bytes);
  shutdown(far.get(), SHUT_WR);
  std::vector<wire::Frame> frames;
  while (auto frame = daemon->receive()) frames.push_back(std::move(*frame));
  return daemon->failure();
}

}  // namespace

TEST_CASE("connections over one link each carry their own bytes, and can be half closed") {
  const StreamLinks links;
  std::mt19937 random(20);
  std::vector<std::future<bool>> echoes;
  for (const std::size_t size : {0U, 1U, 32768U, 32769U, 3'000'000U}) {
    std::string bytes(size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    echoes.push_back(std::async(std::launch::async, [bytes, ends = links.connect()] {
      const auto server = std::async(std::launch::async, [&] {
        write_all(ends.second.get(), read_to_end(ends.second).value_or("reset"));
        shutdown(ends.second.get(), SHUT_WR);
      });
      write_all(ends.first.get(), bytes);
      shutdown(ends.first.get(), SHUT_WR);
      return read_to_end(ends.first) == bytes;
    }));
  }
  for (auto& echo : echoes) CHECK(echo.get());
}

TEST_CASE("a reset, or a lost link, does not look like a connection's end") {
  const StreamLinks links;
  auto [refused, refusing] = links.connect();
  reset_on_close(refusing.get());
  refusing.reset();
  CHECK_FALSE(read_to_end(refused));
  auto [served, serving] = links.connect();
  serving.reset();
  CHECK(read_to_end(served) == "");
  const auto [cut, cutting] = links.connect();
  links.guest->hang_up();
  CHECK_FALSE(read_to_end(cutting));
}

TEST_CASE("a stream that nobody reads holds back its writer, and neither messages nor other streams") {
  const StreamLinks links;
  const auto [idle, flooding] = links.connect();
  set_blocking(flooding.get(), false);
  const std::string piece(65536, 'x');
  std::size_t written = 0;
  for (pollfd room{flooding.get(), POLLOUT, 0}; written < (std::size_t{200} << 20U) && poll(&room, 1, 200) > 0;)
    written += static_cast<std::size_t>(std::max<ssize_t>(write(flooding.get(), piece.data(), piece.size()), 0));
  CHECK(written < std::size_t{64} << 20U);
  links.daemon->send("signal", {});
  CHECK(links.guest->receive().value().bytes == "signal");
  auto [other, serving] = links.connect();
  write_all(serving.get(), "served");
  serving.reset();
  CHECK(read_to_end(other) == "served");
}

TEST_CASE("a command's output is whole at its end, and what it has not read is still the caller's") {
  const StreamLinks links;
  const Pipe input = make_pipe();
  Pipe output = make_pipe();
  write_all(input.write.get(), "abcdef");
  links.daemon->send_for(7, "start", {input.read.get(), output.write.get(), output.write.get()});
  output.write.reset();
  const std::vector<Fd> streams = links.guest->receive().value().fds;
  std::array<char, 2> two{};
  CHECK(read(streams.at(0).get(), two.data(), two.size()) == 2);
  write_all(streams.at(1).get(), "out ");
  write_all(streams.at(2).get(), "error");
  CHECK_FALSE(links.daemon->await_streams(7, Duration(10)));

  links.guest->finish_streams(7);
  links.guest->send("exited", {});
  CHECK(links.daemon->receive().value().bytes == "exited");
  CHECK(links.daemon->await_streams(7, link_patience));
  CHECK(read_to_end(output.read) == "out error");
  CHECK(bytes_waiting(input.read.get()) == 4);
  // What it has left running can go on writing.
  CHECK(write_all(streams.at(1).get(), std::string(std::size_t{1} << 20U, 'x')));
}

TEST_CASE("a guest that breaks the link's rules loses the link") {
  using wire::Packet;
  using wire::StreamKind;
  const std::string connection = opening(2, StreamKind::connection);
  CHECK(failure_after(connection + packet(Packet::data, 2, "fine") + packet(Packet::data, 4, "gone")).empty());
  CHECK(has_text(failure_after(connection + packet(Packet::data, 2, std::string(40'000, 'x'))), "credit"));
  for (const std::string& bytes :
       {connection + connection, opening(3, StreamKind::connection), opening(2, StreamKind::input),
        opening(2, StreamKind::bulk), packet(Packet::message, 0, "short"), std::string(9, '\x7f')})
    CHECK(has_text(failure_after(bytes), "malformed"));
}

TEST_CASE("a link is lost when it falls silent, and not when it is only idle") {
  constexpr Duration limit(600);
  auto [near, far] = unix_pair();
  auto [left, right] = unix_pair();
  const auto idle = started_link(std::move(left), StreamLink::End::daemon, limit);
  const auto guest = started_link(std::move(right), StreamLink::End::guest, limit);
  const auto silent = started_link(std::move(near), StreamLink::End::daemon, limit);
  CHECK_FALSE(silent->receive());
  CHECK(silent->failure() == "nothing has come over its link for 600ms");
  CHECK_FALSE(wait_readable(idle->fd(), limit / 2));
}
