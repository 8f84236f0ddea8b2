#include "engine/peer.h"

#include <sys/wait.h>

#include <thread>

#include "base/error.h"
#include "base/files.h"
#include "base/workers.h"

namespace keepup {
namespace {

constexpr std::size_t most_far_text = 2000;

std::string on_one_line(std::string_view text) {
  return join(split(replace_all(std::string(text), "\r", ""), '\n'), "; ");
}

}  // namespace

void start_tunnel(const Subprocess& program, const Fd& socket, const Fd& errors) {
  const pid_t pid = start_process(program, {socket.get(), socket.get(), errors.get()});
  std::thread([pid] { TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0)); }).detach();
}

std::string complaint_in(const Fd& errors) {
  return abridged(on_one_line(best_effort::read_file(proc_path(errors.get()))), most_far_text);
}

void FarErrors::add(std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  text_.append(bytes);
  text_.erase(0, text_.size() - std::min(text_.size(), most_far_text));
}

std::string FarErrors::text() const {
  const std::lock_guard lock(mutex_);
  return on_one_line(text_);
}

void carry_in_background(std::function<void()> work) {
  static Workers carriers(4096);
  if (!carriers.start(std::move(work))) throw Error("cannot start a thread for a connection");
}

}  // namespace keepup
