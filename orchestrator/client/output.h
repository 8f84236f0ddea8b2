// Passes a sandboxed command's stdout and stderr to the caller's.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "base/fd.h"
#include "client/screen_modes.h"

namespace keepup {

// Output passes through here so that it can be paused for a prompt and capped, and so that the sandbox never holds one
// of the caller's files or pipes, which it could reopen through /proc to read or overwrite.
class Output {
 public:
  Output() = default;
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() { finish(); }

  // Gives the end that the command writes.
  Fd add_pipe(int destination);
  void add_terminal(Fd master, int destination);
  // `on_limit` is called once, from another thread, when more than `limit` bytes come.
  void start(std::int64_t limit, std::function<void()> on_limit);

  // Returns once nothing more will be written, or a blocked write has had a moment to end.
  void pause();
  // Like `pause`, but first waits until what the command has sent to its terminal has been shown.
  void pause_when_shown();
  void resume();
  // Writes what is already on its way and stops. Gives the pipes that something still has open.
  std::vector<Fd> finish();

  // Tidies up after a killed command: leaves the alternate screen, shows the cursor, and so on. Call after `finish`.
  void restore_screen();

  // What the command has switched on in its terminal. Call it while paused.
  ScreenModes screen_modes() const;

  bool over_limit() const { return over_limit_; }
  // An errno, if output was lost for another reason than its reader having gone.
  int write_error() const { return write_error_; }

 private:
  struct Stream {
    Fd source;
    int destination = -1;
    bool is_terminal = false;
    bool can_splice = false;
    std::size_t carried = 0;
    std::thread thread;
    ScreenModes screen;
  };

  void carry(Stream& stream);
  // Moves at most `most` bytes. Gives how many; 0 when the stream is over.
  std::size_t move(Stream& stream, std::size_t most);
  std::size_t copy(Stream& stream, std::size_t most);

  std::list<Stream> streams_;
  Fd terminal_;
  Event finishing_;
  std::int64_t limit_ = 0;
  std::function<void()> on_limit_;
  std::atomic<std::int64_t> total_ = 0;
  std::atomic<bool> over_limit_ = false;
  std::atomic<int> write_error_ = 0;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool paused_ = false;
  int writing_ = 0;
};

}  // namespace keepup
