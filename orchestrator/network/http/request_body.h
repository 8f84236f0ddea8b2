// A request's body, read from the sandbox only as fast as the server takes it.
#pragma once

#include "network/http/message.h"
#include "network/http/stream.h"

namespace keepup {

// Thrown when there is nobody left to answer, or no way to.
struct Hangup {};

class RequestBody {
 public:
  static constexpr std::size_t largest_peek = std::size_t{1} << 20U;

  // `parser` has read the head.
  RequestBody(Stream& client, HttpParser& parser, RelayContext& context)
      : client_(client), parser_(parser), context_(context), memory_(context.body_bytes) {}

  // Refuses a larger body: at once if its length is declared, and otherwise when that much has come.
  void limit_to(std::int64_t largest);
  // The start of the body, which stays to be sent. Waits for `size` bytes, up to `largest_peek`, or for the end.
  std::string_view peek(std::size_t size);
  bool has_all_come() const { return parser_.is_done(); }
  std::int64_t size_so_far() const { return size_; }

  // What has come since the last call. It is good until the next.
  std::string_view next();
  bool is_spent() const { return has_all_come() && given_ == kept_.size(); }
  // A short body is kept, so that a request can be made again.
  bool can_rewind() const { return !has_dropped_; }
  void rewind() { given_ = 0; }

  // True while the client waits to be told that it may send.
  bool is_withheld() const { return parser_.head().expects_continue && !was_invited_ && !has_all_come(); }
  // Drops the rest, so that the next request can be read.
  void discard();

 private:
  // False when nothing has come.
  bool read_more();
  void await_more();
  void check_size(std::uint64_t size) const;

  Stream& client_;
  HttpParser& parser_;
  RelayContext& context_;
  Allowance::Share memory_;
  std::string kept_;
  std::size_t given_ = 0;
  std::int64_t size_ = 0;
  std::optional<std::int64_t> largest_;
  bool has_memory_ = false;
  bool has_dropped_ = false;
  bool was_invited_ = false;
};

}  // namespace keepup
