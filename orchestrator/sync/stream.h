// Reads and writes messages and files' contents on a link's bulk stream, with buffering, since most files are small.
#pragma once

#include <functional>
#include <string>

#include "base/fd.h"
#include "base/units.h"
#include "sync/messages.h"
#include "tree/tree_access.h"
#include "wire/codec.h"

namespace keepup::sync {

// Each call throws when the other end has gone, or has been silent for `patience`.
class Stream {
 public:
  using Sink = std::function<void(std::string_view piece)>;
  // `changed` is a file that was not as its entry said, or not all of the time that it was being read.
  enum class Content : std::uint8_t { whole, changed, missing };

  Stream(Fd socket, Duration patience) : socket_(std::move(socket)), patience_(patience) {}

  template <class Message>
  void send(const Message& message) {
    send_piece(wire::encode(message));
  }
  void flush();
  // Flushes first.
  template <class Message>
  Message receive(std::size_t most_bytes) {
    return wire::decode<Message>(receive_piece(most_bytes));
  }

  // A file that is not as `expected` from the start is sent only if `even_if_changed`. Never follows a symlink.
  Content send_content(TreeAccess& tree, const std::string& key, const FileState& expected, bool even_if_changed);
  void send_no_content() { end_content(Content::whole); }
  Content receive_content(const Sink& sink);

 private:
  void send_piece(std::string_view bytes);
  Content end_content(Content verdict);
  // Valid until the next call.
  std::string_view receive_piece(std::size_t most_bytes);
  std::string_view take(std::size_t count);

  Fd socket_;
  Duration patience_;
  std::string unsent_;
  std::string arrived_;
  std::size_t taken_ = 0;
};

}  // namespace keepup::sync
