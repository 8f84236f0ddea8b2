#include "daemon/server.h"

#include <fcntl.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "base/path.h"
#include "base/signals.h"
#include "base/sockets.h"
#include "daemon/diagnostics.h"
#include "daemon/requests.h"

namespace keepup {
namespace {

constexpr Duration idle_exit = std::chrono::minutes(1);
constexpr std::size_t most_clients = 4096;

class Server {
 public:
  Server(const std::string& state_folder, std::string socket_path, Fd listener)
      : path_(std::move(socket_path)),
        socket_file_(best_effort::file_info(path_).value_or(FileInfo{})),
        listener_(std::move(listener)),
        daemon_(state_folder) {}

  void run() {
    std::array<pollfd, 3> waiting{
        {{listener_.get(), POLLIN, 0}, {signals_.get(), POLLIN, 0}, {daemon_.stop_requests.fd(), POLLIN, 0}}};
    for (auto last_busy = Clock::now(), last_tick = last_busy;;) {
      poll(waiting.data(), waiting.size(), 500);
      if (waiting[1].revents != 0 || waiting[2].revents != 0) break;
      if (waiting[0].revents != 0) accept_client();
      if (waiting[0].revents != 0 || !clients_.wait_idle({})) last_busy = Clock::now();
      if (Clock::now() - last_tick < Duration(400)) continue;
      last_tick = Clock::now();
      tidy(last_tick - last_busy);
      // With its socket deleted, nobody can reach this daemon again.
      if (!owns_socket() && clients_.wait_idle({})) break;
      if (!holds_containers() && last_tick - last_busy > idle_exit && withdraw_socket(false)) break;
    }
    withdraw_socket(true);
    listener_.reset();
    daemon_.waiters.stop_holding();
    daemon_.sandboxes.shut_down();
    daemon_.supply.pool.shut_down();
  }

 private:
  void tidy(Clock::duration idle_for) {
    daemon_.histories.tick(idle_for > std::chrono::seconds(5),
                           [](const std::exception& error) { log_failure("keeping a history", error); });
    daemon_.supply.pool.expire();
    daemon_.supply.sweeper.retry(daemon_.supply.backends.engines());
    daemon_.sandboxes.check_named();
  }

  bool holds_containers() { return !daemon_.sandboxes.empty() || daemon_.supply.pool.count() > 0; }

  bool owns_socket() const { return best_effort::file_info(path_).value_or(FileInfo{}).same_file(socket_file_); }

  void accept_client() {
    Fd socket = accept_from(listener_.get());
    if (!socket || peer_of(socket.get()).uid != geteuid()) return;
    const auto client = std::make_shared<Client>(std::move(socket));
    if (!clients_.start([this, client] { serve_request(daemon_, client); }))
      spdlog::warn("too many clients; one was turned away");
  }

  // A client may connect at any moment. Under the lock that clients take to start a daemon, the socket is moved away,
  // and put back if one got in first.
  bool withdraw_socket(bool regardless) {
    const Fd folder(open(parent_of(path_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    flock(folder.get(), LOCK_EX);
    const std::string aside = cat(path_, ".closing");
    if (!owns_socket() || rename(path_.c_str(), aside.c_str()) != 0) return true;
    if (!regardless && wait_readable(listener_.get(), Duration(20)) && rename(aside.c_str(), path_.c_str()) == 0)
      return false;
    unlink(aside.c_str());
    unlink(cat(path_, ".limits").c_str());
    return true;
  }

  // First, so that the signals are blocked in every thread.
  Fd signals_ = stop_signals();
  std::string path_;
  FileInfo socket_file_;
  Fd listener_;
  Daemon daemon_;
  Workers clients_{most_clients};
};

}  // namespace

void serve_clients(const std::string& state_folder, const std::string& socket_path, Fd listener) {
  spdlog::info("started");
  Server(state_folder, socket_path, std::move(listener)).run();
  spdlog::info("stopped");
}

}  // namespace keepup
