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
  const auto command_of = [](const auto& kind) -> std::uint64_t {
    if constexpr (requires { std::uint64_t{kind.command}; }) return kind.command;
    return 0;
  };
  return link_->send_for(std::visit(command_of, message), encode(message), fds);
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
