// Finds where a server's WebSocket frames end (RFC 6455), so that a filter holds nothing back from a whole message.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

namespace keepup {

class WebSocketFrames {
 public:
  // True when the stream so far ends with a whole frame.
  bool feed(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto skipped = static_cast<std::size_t>(std::min<std::uint64_t>(left_, bytes.size()));
      left_ -= skipped;
      if (skipped == 0) add_to_head(bytes.front());
      bytes.remove_prefix(std::max<std::size_t>(skipped, 1));
    }
    return left_ == 0 && head_.empty();
  }

 private:
  void add_to_head(char byte) {
    head_ += byte;
    if (head_.size() < 2) return;
    const unsigned short_length = static_cast<unsigned char>(head_[1]) & 127U;
    const std::size_t extra = short_length == 127 ? 8 : short_length == 126 ? 2 : 0;
    if (head_.size() < 2 + extra) return;
    left_ = extra == 0 ? short_length : 0;
    for (const char one : head_.substr(2)) left_ = left_ << 8U | static_cast<unsigned char>(one);
    head_.clear();
  }

  std::string head_;
  std::uint64_t left_ = 0;
};

}  // namespace keepup
