// Asks the person at the terminal whether to allow something that a sandboxed command is waiting to do.
#pragma once

#include <deque>
#include <optional>

#include "client/screen_modes.h"
#include "client/terminal.h"
#include "wire/client_messages.h"

namespace keepup {

// Asks on the controlling terminal, one question at a time. The caller pauses the command's output first.
class Prompt {
 public:
  Prompt();
  Prompt(const Prompt&) = delete;
  Prompt& operator=(const Prompt&) = delete;
  ~Prompt() { leave(); }

  bool is_available() const { return static_cast<bool>(terminal_); }
  bool has_questions() const { return !questions_.empty(); }
  // The descriptor to wait on while a question is showing.
  int fd() const { return modes_ ? terminal_.get() : -1; }

  // With `covered`, the questions get a screen of their own until the last is answered.
  void add(wire::Question question, std::optional<ScreenModes> covered = {});
  void withdraw(const wire::Withdraw& withdrawal);
  // Drops every question and restores the terminal.
  void close();
  // Runs `change` on the terminal modes that will be in force once no question is showing.
  template <class Change>
  void beneath(Change change) {
    modes_.reset();
    change();
    if (has_questions()) modes_.emplace(terminal_.get(), TerminalModes::Kind::line);
  }
  // Reads a line. Nothing if it was not an answer, in which case the choices are shown again.
  std::optional<wire::PromptReply> read_answer();

 private:
  void show();
  void show_choices() const;
  void next();
  void leave();

  Fd terminal_;
  std::deque<wire::Question> questions_;
  std::optional<TerminalModes> modes_;
  std::optional<ScreenModes> covered_;
};

}  // namespace keepup
