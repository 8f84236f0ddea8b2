#include "sync/stream.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"

namespace keepup::sync {
namespace {

constexpr std::size_t sync_piece = std::size_t{128} << 10U;

Error stream_has_ended() { return Error("the link to the sandbox was lost"); }

}  // namespace

void Stream::send_piece(std::string_view bytes) {
  unsent_.append(wire::encode(static_cast<std::uint32_t>(bytes.size()))).append(bytes);
  if (unsent_.size() >= sync_piece) flush();
}

void Stream::flush() {
  for (std::string_view rest = unsent_; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) throw stream_has_ended();
    if (pollfd room{socket_.get(), POLLOUT, 0}; sent < 0 && poll(&room, 1, static_cast<int>(patience_.count())) == 0)
      throw Error(cat("the sandbox has taken no file for ", format_duration(patience_)));
    rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
  }
  unsent_.clear();
}

std::string_view Stream::take(std::size_t count) {
  while (arrived_.size() - taken_ < count) {
    arrived_.erase(0, std::exchange(taken_, 0));
    if (!wait_readable(socket_.get(), patience_))
      throw Error(cat("the sandbox has said nothing of its files for ", format_duration(patience_)));
    std::array<char, sync_piece> piece;
    const ssize_t got = read(socket_.get(), piece.data(), piece.size());
    if (got <= 0) throw stream_has_ended();
    arrived_.append(piece.data(), static_cast<std::size_t>(got));
  }
  return std::string_view(arrived_).substr(std::exchange(taken_, taken_ + count), count);
}

std::string_view Stream::receive_piece(std::size_t most_bytes) {
  flush();
  const auto size = wire::decode<std::uint32_t>(take(sizeof(std::uint32_t)));
  if (size > most_bytes) throw Error("received a message over the size limit");
  return take(size);
}

// A content is its pieces, an empty piece, and a verdict.
Stream::Content Stream::end_content(Content verdict) {
  send_piece({});
  send(verdict);
  return verdict;
}

Stream::Content Stream::send_content(TreeAccess& tree, const std::string& key, const FileState& expected,
                                     bool even_if_changed) {
  if (expected.is_symlink()) {
    const Fd folder = tree.open_folder(parent_of(key), S_IXUSR);
    const auto target =
        folder ? best_effort::read_link(child_of(proc_path(folder.get()), base_name(key))) : std::nullopt;
    if (!target) return end_content(Content::missing);
    send_piece(*target);
    return end_content(tree.state_of(folder, key).same_stamp(expected) ? Content::whole : Content::changed);
  }
  const Fd file = tree.open_file(key);
  const auto state_now = [&] { return FileState::of(file ? best_effort::file_info(file.get(), "") : std::nullopt); };
  const FileState at_first = state_now();
  if (!at_first.is_regular() || (!even_if_changed && !at_first.same_stamp(expected)))
    return end_content(Content::missing);
  std::array<char, sync_piece> piece;
  std::uint64_t left = at_first.size;
  for (ssize_t count = 0; left > 0 && (count = read(file.get(), piece.data(), std::min(left, piece.size()))) > 0;) {
    send_piece({piece.data(), static_cast<std::size_t>(count)});
    left -= static_cast<std::uint64_t>(count);
  }
  const FileState at_last = state_now();
  if (left > 0 && at_last.same_stamp(at_first)) throw system_error(cat("cannot read ", shown_path(key)));
  return end_content(at_last.same_stamp(expected) ? Content::whole : Content::changed);
}

Stream::Content Stream::receive_content(const Sink& sink) {
  for (std::string_view piece; !(piece = receive_piece(sync_piece)).empty();) sink(piece);
  const auto verdict = receive<Content>(1);
  if (verdict > Content::missing) throw Error("received a malformed message");
  return verdict;
}

}  // namespace keepup::sync
