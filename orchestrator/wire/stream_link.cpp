#include "wire/stream_link.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/signals.h"
#include "wire/codec.h"

namespace keepup::wire {
namespace {

constexpr std::size_t most_queued_bytes = 2 * max_frame_bytes;
constexpr std::size_t queued_frame_overhead = 128;
constexpr std::size_t most_streams_in_a_message = 4;

struct OpenedStream {
  std::uint32_t id = 0;
  StreamKind kind = StreamKind::connection;
  auto fields() { return std::tie(id, kind); }
};

// The payload of a message's packet.
struct Envelope {
  std::uint64_t command = 0;
  std::vector<OpenedStream> streams;
  std::string bytes;
  auto fields() { return std::tie(command, streams, bytes); }
};

}  // namespace

StreamLink::StreamLink(Fd in, Fd out, End end, Duration silence_limit)
    : in_(std::move(in)),
      out_(std::move(out)),
      end_(end),
      silence_limit_(silence_limit),
      next_id_(end == End::daemon ? 1 : 2) {
  for (const Fd* fd : {&in_, &out_}) set_blocking(fd->get(), false);
  streams_.try_emplace(0, 0, outbox_, 0, StreamKind::bulk, &bulk_);
}

StreamLink::~StreamLink() {
  hang_up();
  if (thread_.joinable()) thread_.join();
}

void StreamLink::start() {
  thread_ = std::thread([this] {
    block_all_signals();
    std::unique_lock lock(mutex_);
    while (!is_closed_) pump(lock);
    streams_.clear();
  });
}

bool StreamLink::send_for(std::uint64_t command, const std::string& bytes, const std::vector<int>& fds) {
  if (bytes.size() > max_frame_bytes || fds.size() > most_streams_in_a_message)
    throw Error("a message is too large to send");
  const std::lock_guard lock(mutex_);
  if (outbox_.bytes.size() > most_queued_bytes) close("the other end has stopped reading");
  if (is_closed_ || (!fds.empty() && streams_.size() >= most_streams)) return false;
  Envelope envelope{.command = command, .bytes = bytes};
  for (std::size_t i = 0; i < fds.size(); ++i) {
    // After 2>&1 one pipe carries both, which keeps them in order.
    if (i > 0 && same_file(fds[i], fds[i - 1])) {
      envelope.streams.push_back(envelope.streams.back());
      continue;
    }
    const auto [id, kind] = envelope.streams.emplace_back(OpenedStream{next_id_, CarriedStream::kind_of(fds[i])});
    streams_.try_emplace(id, command, outbox_, id, kind, duplicate(fds[i]));
    next_id_ += 2;
  }
  outbox_.add(Packet::message, 0, encode(envelope));
  flush();
  has_work_.set();
  return !is_closed_;
}

std::optional<Frame> StreamLink::receive() {
  std::unique_lock lock(mutex_);
  while (inbox_.empty() && !is_closed_) thread_.joinable() ? changed_.wait(lock) : pump(lock);
  if (inbox_.empty()) return std::nullopt;
  Frame frame = std::move(inbox_.front());
  inbox_.pop_front();
  if (inbox_bytes_ > most_queued_bytes) has_work_.set();
  inbox_bytes_ -= frame.bytes.size() + queued_frame_overhead;
  if (inbox_.empty() && !is_closed_) has_news_.clear();
  return frame;
}

void StreamLink::hang_up() {
  const std::lock_guard lock(mutex_);
  close({});
}

void StreamLink::close(const std::string& failure) {
  if (std::exchange(is_closed_, true)) return;
  failure_ = failure;
  for (const auto& [id, entry] : streams_) {
    if (entry.stream.is_receiving()) cut_short_.insert(entry.command);
  }
  shutdown(out_.get(), SHUT_RDWR);
  has_work_.set();
  has_news_.set();
  changed_.notify_all();
}

std::string StreamLink::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void StreamLink::finish_streams(std::uint64_t command) {
  const std::lock_guard lock(mutex_);
  for (auto& [id, entry] : streams_) {
    if (entry.command == command) entry.stream.finish();
  }
  has_work_.set();
}

bool StreamLink::await_streams(std::uint64_t command, Duration patience) {
  const auto is_open = [&](const auto& one) {
    return one.second.command == command && one.second.stream.is_receiving();
  };
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, patience,
                           [&] { return !cut_short_.contains(command) && std::ranges::none_of(streams_, is_open); });
}

// One turn: waits until something can be moved, and moves it.
void StreamLink::pump(std::unique_lock<std::mutex>& lock) {
  const Duration ping_interval = std::min(silence_limit_, usual_silence_limit) / 6;
  const bool has_room = inbox_bytes_ <= most_queued_bytes;
  std::vector<pollfd> waiting{{has_room ? in_.get() : -1, POLLIN, 0},
                              {outbox_.bytes.empty() ? -1 : out_.get(), POLLOUT, 0},
                              {has_work_.fd(), POLLIN, 0}};
  std::vector<CarriedStream*> polled;
  Duration pause = ping_interval;
  for (auto& [id, entry] : streams_) {
    waiting.push_back(entry.stream.wanted());
    polled.push_back(&entry.stream);
    pause = std::min(pause, entry.stream.pause().value_or(pause));
  }
  lock.unlock();
  poll(waiting.data(), waiting.size(), static_cast<int>(pause.count()));
  lock.lock();
  try {
    if (waiting[2].revents != 0) has_work_.clear();
    const auto now = Clock::now();
    if (waiting[0].revents != 0 || !has_room) last_heard_ = now;
    if (waiting[0].revents != 0) read_packets();
    // The first to be served changes, so that each gets its share of a full outbox.
    for (std::size_t turn = 0, first = static_cast<std::size_t>(now.time_since_epoch().count()) / 1000;
         turn < polled.size(); ++turn) {
      const std::size_t index = (first + turn) % polled.size();
      polled[index]->serve(waiting[index + 3].revents);
    }
    std::erase_if(streams_, [](const auto& entry) { return entry.second.stream.is_done(); });
    if (now - last_ping_ >= ping_interval) {
      outbox_.add(Packet::ping, 0);
      last_ping_ = now;
    }
    flush();
    if (now - last_heard_ > silence_limit_)
      close(cat("nothing has come over its link for ", format_duration(silence_limit_)));
    if (outbox_.bytes.size() > most_queued_bytes) close("the other end has stopped reading");
  } catch (const std::exception& error) {
    close(cat("its link failed: ", error.what()));
  }
  changed_.notify_all();
}

void StreamLink::read_packets() {
  std::array<char, std::size_t{256} << 10U> piece;
  const ssize_t count = read(in_.get(), piece.data(), piece.size());
  if (count < 0 && errno == EAGAIN) return;
  if (count <= 0) return close({});
  std::string_view rest = arrived_.append(piece.data(), static_cast<std::size_t>(count));
  while (rest.size() >= PacketHeader::size) {
    const auto header = decode<PacketHeader>(rest.substr(0, PacketHeader::size));
    if (header.type > Packet::ping || header.length > max_frame_bytes + queued_frame_overhead)
      throw Error("received a malformed packet");
    if (rest.size() < PacketHeader::size + header.length) break;
    const std::string_view payload = rest.substr(PacketHeader::size, header.length);
    rest.remove_prefix(PacketHeader::size + header.length);
    if (header.type == Packet::message) {
      on_message(payload);
    } else if (const auto found = streams_.find(header.stream);
               found != streams_.end() && header.type != Packet::ping) {
      found->second.stream.on_packet(header.type, payload);
    }
  }
  arrived_.erase(0, arrived_.size() - rest.size());
}

void StreamLink::on_message(std::string_view payload) {
  auto envelope = decode<Envelope>(payload);
  if (envelope.streams.size() > (end_ == End::daemon ? 1 : most_streams_in_a_message))
    throw Error("received too many streams");
  Frame frame{std::move(envelope.bytes)};
  std::uint32_t last = 0;
  for (const auto& [id, kind] : envelope.streams) {
    if (std::exchange(last, id) == id && !frame.fds.empty()) {
      frame.fds.push_back(duplicate(frame.fds.back().get()));
      continue;
    }
    const bool is_pipe = kind == StreamKind::input || kind == StreamKind::output;
    const bool is_allowed = kind < StreamKind::bulk && is_pipe == (end_ == End::guest);
    if (!is_allowed || id % 2 == next_id_ % 2 || streams_.contains(id)) throw Error("received a malformed stream");
    // This end may be slower to finish with a stream than the other.
    if (streams_.size() >= most_streams) return outbox_.add(Packet::reset, id);
    streams_.try_emplace(id, envelope.command, outbox_, id, kind, &frame.fds.emplace_back());
  }
  inbox_bytes_ += frame.bytes.size() + queued_frame_overhead;
  inbox_.push_back(std::move(frame));
  has_news_.set();
}

void StreamLink::flush() {
  if (outbox_.bytes.empty() || is_closed_) return;
  const ssize_t count = write(out_.get(), outbox_.bytes.data(), outbox_.bytes.size());
  if (count > 0) outbox_.bytes.erase(0, static_cast<std::size_t>(count));
  // The end of the link is left for the reading side to find, after whatever the other end said last.
  if (count < 0 && errno != EAGAIN) outbox_.bytes.clear();
}

}  // namespace keepup::wire
