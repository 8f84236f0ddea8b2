// Links the daemon to a guest on another machine, over one byte stream. No descriptor can be handed over there, so each
// becomes a `CarriedStream`, and the other end is given a descriptor of its own that behaves like it.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "wire/carried_stream.h"
#include "wire/link.h"

namespace keepup::wire {

class StreamLink final : public Link {
 public:
  // A guest may open only connections and terminals.
  enum class End { daemon, guest };

  static constexpr std::size_t most_streams = 2304;
  static constexpr Duration usual_silence_limit = std::chrono::seconds(30);

  // The link counts as lost when nothing has come for `silence_limit`; each end sends something far more often.
  StreamLink(Fd in, Fd out, End end, Duration silence_limit = usual_silence_limit);
  StreamLink(const StreamLink&) = delete;
  StreamLink& operator=(const StreamLink&) = delete;
  ~StreamLink() override;

  // Starts the thread that carries the bytes. Until then they move only within `send` and `receive`.
  void start();

  bool send(const std::string& bytes, const std::vector<int>& fds) override { return send_for(0, bytes, fds); }
  bool send_for(std::uint64_t command, const std::string& bytes, const std::vector<int>& fds) override;
  std::optional<Frame> receive() override;
  void hang_up() override;
  int fd() const override { return has_news_.fd(); }

  void finish_streams(std::uint64_t command) override;
  bool await_streams(std::uint64_t command, Duration patience) override;
  std::string failure() const override;

  // Each link has one stream for files. This gives its descriptor, once.
  Fd take_bulk_stream() { return std::move(bulk_); }

 private:
  struct Entry {
    template <class Descriptor>
    Entry(std::uint64_t of, Outbox& outbox, std::uint32_t id, StreamKind kind, Descriptor fd)
        : command(of), stream(outbox, id, kind, std::move(fd)) {}
    std::uint64_t command;
    CarriedStream stream;
  };

  void pump(std::unique_lock<std::mutex>& lock);
  void read_packets();
  void on_message(std::string_view payload);
  void flush();
  void close(const std::string& failure);

  const Fd in_;
  const Fd out_;
  const End end_;
  const Duration silence_limit_;
  Fd bulk_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Event has_work_;
  Event has_news_;
  Outbox outbox_;
  std::map<std::uint32_t, Entry> streams_;
  std::uint32_t next_id_;  // odd at the daemon's end, and even at the guest's
  std::string arrived_;
  std::deque<Frame> inbox_;
  std::size_t inbox_bytes_ = 0;
  Clock::time_point last_heard_ = Clock::now();
  Clock::time_point last_ping_ = Clock::now();
  bool is_closed_ = false;
  std::set<std::uint64_t> cut_short_;  // the commands whose output was still coming then
  std::string failure_;
  std::thread thread_;
};

}  // namespace keepup::wire
