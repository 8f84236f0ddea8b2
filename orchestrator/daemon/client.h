// A client is the daemon's end of a connection from `keepup`. It shows the gate's questions there, and collects what
// happens to the command.
#pragma once

#include <atomic>
#include <deque>
#include <thread>

#include "gate/answer_waiter.h"
#include "wire/client_messages.h"
#include "wire/guest_messages.h"

namespace keepup {

// What has happened to one command, as the client and the guest report it.
struct CommandState {
  std::deque<wire::Signal> signals;
  bool client_gone = false;
  bool output_exceeded = false;
  bool started = false;
  bool suspended = false;
  Fd terminal;
  std::optional<wire::Exited> exited;
  std::string lost;  // why the sandbox is gone
};

// One connected keepup process, and the mailbox of the command that it asked for.
class Client : public Prompter {
 public:
  explicit Client(Fd socket) : link_(std::move(socket)) {}
  ~Client() override { hang_up(); }

  wire::ClientLink& link() { return link_; }
  // Starts taking answers for this waiter, and signals, on a thread of their own. A set-up adds its own waiter.
  void attend(const std::shared_ptr<AnswerWaiter>& waiter, bool can_prompt);
  // Waits for the client to leave, and gives the descriptors that it handed back.
  std::vector<Fd> await_leaving(Duration patience);
  void hang_up();
  bool is_gone();
  // Empties the mailbox for the next command.
  void forget_command();

  template <class Change>
  void post(Change change) {
    const std::lock_guard lock(mutex_);
    change(state_);
    ++posts_;
    changed_.notify_all();
  }
  // Waits for a post or the deadline, then takes the signals, the suspension and the terminal, and copies the rest.
  CommandState collect(Clock::time_point deadline);

  bool can_prompt() const override { return can_prompt_; }
  void announce(const Approval& approval) override;
  void ask(const Approval& approval) override;
  void withdraw(const Approval& approval, const std::string& why) override;
  void tell(const std::string& line) override;

 private:
  void read_messages();

  wire::ClientLink link_;
  std::atomic<bool> can_prompt_ = false;
  std::thread reader_;
  std::mutex mutex_;
  std::condition_variable changed_;
  CommandState state_;
  std::vector<std::weak_ptr<AnswerWaiter>> waiters_;
  int posts_ = 0;
  std::vector<Fd> discarded_;
};

}  // namespace keepup
