#include "catch.h"
#include "rules/crossing.h"
#include "sockets.h"
#include "wire/client_messages.h"
#include "wire/codec.h"
#include "wire/guest_messages.h"

using namespace keepup;

namespace {

struct LinkedPair {
  wire::Received<wire::FromGuest> next() { return daemon.receive().value_or(wire::Received<wire::FromGuest>{}); }

  SocketPair sockets = socket_pair();
  wire::GuestLink daemon{std::move(sockets.near)};
  wire::HostLink guest{std::move(sockets.far)};
};

}  // namespace

TEST_CASE("a message survives the wire, and no part of one is taken for a whole") {
  const std::string bytes = wire::encode(wire::FromGuest(wire::ProgramAttempt{7, 8, "/bin/x", {"x", "", "\xff"}}));
  CHECK(std::get<wire::ProgramAttempt>(wire::decode<wire::FromGuest>(bytes)).argv == Strings{"x", "", "\xff"});
  for (std::size_t cut = 0; cut < bytes.size(); ++cut)
    CHECK_THROWS_AS(wire::decode<wire::FromGuest>(bytes.substr(0, cut)), Error);
  CHECK_THROWS_AS(wire::decode<wire::FromGuest>(cat(bytes, 'x')), Error);
  CHECK_THROWS_AS(wire::decode<wire::FromGuest>("\x7f"), Error);
}

TEST_CASE("a message of an unknown kind is refused") {
  CHECK_NOTHROW(wire::decode<wire::ToGuest>(wire::encode(wire::ToGuest(wire::Recheck{}))));
  CHECK_THROWS_AS(wire::decode<wire::ToGuest>("\xff"), Error);
}

TEST_CASE("a count that the bytes cannot hold is refused") {
  CHECK_THROWS_AS(wire::decode<Strings>("\xff\xff\xff\xff"), Error);
  CHECK_THROWS_AS(wire::decode<std::string>("\xff\xff\xff\x7fshort"), Error);
}

TEST_CASE("a map survives the wire, and may not name a key twice") {
  const ToolArguments arguments{{"a", "1"}, {"b", ""}};
  CHECK(wire::decode<ToolArguments>(wire::encode(arguments)) == arguments);
  CHECK_THROWS_AS(wire::decode<ToolArguments>(replace_all(wire::encode(arguments), "b", "a")), Error);
}

TEST_CASE("the request to stop keeps the bytes that earlier daemons know") {
  CHECK(wire::encode(wire::FromClient(wire::StopDaemon{})) == "\x03");
}

TEST_CASE_METHOD(LinkedPair, "messages arrive whole and in order") {
  guest.send(wire::Started{1});
  guest.send(wire::Connection{"a.test", 443});
  CHECK(std::holds_alternative<wire::Started>(next().message));
  CHECK(std::get<wire::Connection>(next().message).host == "a.test");
}

TEST_CASE_METHOD(LinkedPair, "a stream comes with its own message") {
  const Pipe pipe = make_pipe();
  guest.send(wire::Dialed{1});
  guest.send(wire::Dialed{2}, {pipe.write.get()});
  CHECK_FALSE(next().take_fd());
  CHECK(write_all(next().take_fd().get(), "abc"));
  CHECK(bytes_waiting(pipe.read.get()) == 3);
}

TEST_CASE_METHOD(LinkedPair, "hanging up ends the link for both sides") {
  daemon.hang_up();
  CHECK_FALSE(guest.receive());
  CHECK_FALSE(guest.send(wire::Started{}));
}

TEST_CASE_METHOD(LinkedPair, "a frame over the limit is neither sent nor received") {
  CHECK_THROWS_AS(guest.untyped().send(std::string(wire::max_frame_bytes + 1, 'x'), {}), Error);
  write_all(guest.fd(), "\xff\xff\xff\x7f");
  CHECK_THROWS_WITH(daemon.receive(), says("size limit"));
}

TEST_CASE_METHOD(LinkedPair, "half a frame is not a message") {
  write_all(guest.fd(), wire::encode(std::string("abcdef")).substr(0, 6));
  guest.hang_up();
  CHECK_FALSE(daemon.receive());
}
