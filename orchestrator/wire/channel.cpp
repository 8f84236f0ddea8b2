#include "wire/channel.h"

#include "wire/client_messages.h"
#include "wire/codec.h"
#include "wire/guest_messages.h"
#include "wire/unix_link.h"

namespace keepup::wire {

template <class Out, class In>
Channel<Out, In>::Channel(Fd socket) : link_(std::make_unique<UnixLink>(std::move(socket))) {}

template <class Out, class In>
bool Channel<Out, In>::send(const Out& message, const std::vector<int>& fds) {
  return link_->send(encode(message), fds);
}

template <class Out, class In>
std::optional<Received<In>> Channel<Out, In>::receive() {
  auto frame = link_->receive();
  if (!frame) return std::nullopt;
  return Received<In>{decode<In>(frame->bytes), std::move(frame->fds)};
}

template class Channel<FromClient, ToClient>;
template class Channel<ToClient, FromClient>;
template class Channel<FromGuest, ToGuest>;
template class Channel<ToGuest, FromGuest>;

}  // namespace keepup::wire
