// One end of a stream that travels over a `StreamLink`. It moves bytes between a descriptor on this machine and the
// link's packets, and never blocks. The receiving end gives credit for what it has passed on, and the sending end sends
// no more than it has credit for, so a stream that nobody reads holds up no other.
#pragma once

#include <poll.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "base/fd.h"
#include "base/units.h"

namespace keepup::wire {

// What the program at the far end is given.
enum class StreamKind : std::uint8_t {
  input,       // a pipe to read; bytes leave the near pipe only once they have been read there
  output,      // a pipe to write
  connection,  // a TCP socket, which can be half closed or reset
  unix_connection,
  terminal,  // a pty's master
  bulk       // a unix socket, with much credit from the start
};

enum class Packet : std::uint8_t { message, data, credit, end, reset, ping };

struct PacketHeader {
  static constexpr std::size_t size = 9;
  Packet type = Packet::ping;
  std::uint32_t stream = 0;
  std::uint32_t length = 0;
  auto fields() { return std::tie(type, stream, length); }
};

// What the streams of one link share.
struct Outbox {
  std::string bytes;
  std::size_t spare_window = std::size_t{32} << 20U;  // by how much their windows may still grow, in all

  void add(Packet type, std::uint32_t stream, std::string_view payload = {});
  // Streams wait while this is true, so that a message never queues behind much of their data.
  bool is_full() const { return bytes.size() >= (std::size_t{128} << 10U); }
};

class CarriedStream {
 public:
  static StreamKind kind_of(int fd);

  // For the end that has the stream.
  CarriedStream(Outbox& outbox, std::uint32_t id, StreamKind kind, Fd own);
  // For the other end. `given` becomes the descriptor that stands for the stream there.
  CarriedStream(Outbox& outbox, std::uint32_t id, StreamKind kind, Fd* given);
  CarriedStream(const CarriedStream&) = delete;
  CarriedStream& operator=(const CarriedStream&) = delete;
  ~CarriedStream();

  // Throws when the other end breaks the protocol.
  void on_packet(Packet type, std::string_view payload);

  pollfd wanted() const;
  // When to call `serve` even if there is no event.
  std::optional<Duration> pause() const;
  void serve(short events);

  // For when the command has ended. What it has written is still sent, and what comes later is thrown away.
  void finish();

  bool is_done() const { return !is_sending_ && !is_receiving_ && unread_ == 0; }
  // True until all that the other end has sent has been passed on.
  bool is_receiving() const { return is_receiving_; }

 private:
  void send_some();
  void offer_input();
  void end_sending(Packet how);
  void pass_on();
  void give_credit(std::size_t passed_on);
  void credit_what_was_read();

  Outbox& outbox_;
  const std::uint32_t id_;
  const StreamKind kind_;
  Fd fd_;
  bool is_sending_ = false;
  bool is_receiving_ = false;
  bool is_broken_ = false;  // by a reset, or a write that failed

  std::size_t credit_;
  std::optional<std::size_t> owed_;  // after `finish`
  bool is_discarding_ = false;

  std::string queue_;
  std::size_t queue_start_ = 0;
  bool has_ended_ = false;  // the other end sends no more
  std::size_t window_;
  std::size_t uncredited_ = 0;
  std::size_t outstanding_ = 0;  // received, and not yet credited
  std::size_t since_growth_ = 0;

  // For input: how much has been sent, or put in the pipe, and is not known to have been read.
  std::size_t unread_ = 0;
  Fd reading_end_;
  Clock::time_point last_read_ = Clock::now();
};

}  // namespace keepup::wire
