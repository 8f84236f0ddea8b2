#include "network/http/request_body.h"

#include "base/units.h"
#include "network/refusal.h"

namespace keepup {

void RequestBody::limit_to(std::int64_t largest) {
  largest_ = largest;
  check_size(parser_.head().length.value_or(0));
}

void RequestBody::check_size(std::uint64_t size) const {
  if (largest_ && std::cmp_greater(size, *largest_))
    throw Refusal{413, cat("a request may have at most ", format_size(*largest_), " of body")};
}

bool RequestBody::read_more() {
  if (has_all_come()) return false;
  if (is_withheld()) {
    was_invited_ = true;
    client_.queue("HTTP/1.1 100 Continue\r\n\r\n");
    client_.drain();
  }
  for (;;) {
    size_ -= std::ssize(kept_);
    const std::size_t taken = parser_.feed(client_.unread(), kept_);
    size_ += std::ssize(kept_);
    client_.consume(taken);
    check_size(static_cast<std::uint64_t>(size_));
    if (taken > 0) return true;
    const Stream::Received received = client_.receive();
    if (received == Stream::Received::none_yet) return false;
    if (received != Stream::Received::some) throw Hangup{};
  }
}

void RequestBody::await_more() {
  if (!read_more() && !context_.wait_for(client_.socket(), POLLIN)) throw Hangup{};
}

std::string_view RequestBody::peek(std::size_t size) {
  while (kept_.size() < std::min(size, largest_peek) && !has_all_come()) {
    // Room for the most is taken at once, so that requests cannot each hold a part and wait for the rest.
    if (kept_.size() > largest_head && !std::exchange(has_memory_, true) &&
        !memory_.take(largest_peek, [&] { return context_.is_stopped(); }))
      throw Hangup{};
    await_more();
  }
  return kept_;
}

std::string_view RequestBody::next() {
  if (given_ == kept_.size() && !has_all_come()) {
    if (kept_.size() > largest_head || has_dropped_) {
      has_dropped_ = true;
      kept_.clear();
      given_ = 0;
    }
    read_more();
  }
  return std::string_view(kept_).substr(std::exchange(given_, kept_.size()));
}

void RequestBody::discard() {
  for (has_dropped_ = true; !has_all_come(); await_more()) kept_.clear();
  given_ = kept_.size();
}

}  // namespace keepup
