// Puts the terminal right after a full-screen program was killed, and around a question that is asked over one.
#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace keepup {

// Follows what a program's output switches on in a terminal.
class ScreenModes {
 public:
  // A sequence may be split over several calls.
  void watch(std::string_view output);

  // What to write to put the terminal back; empty when nothing was left changed.
  std::string undoing() const;

  bool is_on_alternate_screen() const;
  // What to write before and after a question. It gets a blank screen and plain keys, and the program's screen comes
  // back, unless that is the alternate one, which the program has to draw again.
  std::string covering() const;
  std::string uncovering() const;

 private:
  void apply(std::string_view parameters, char final_byte);
  std::string switching(bool to_default, bool with_screen) const;

  std::string sequence_;            // the control sequence that has begun
  std::set<std::int64_t> changed_;  // DEC private modes that are not at their default
  int keyboard_levels_ = 0;         // pushed by kitty's keyboard protocol
  std::string other_keys_;          // the sequence that set xterm's modifyOtherKeys
  std::string scrolling_region_;    // the sequence that set one
};

}  // namespace keepup
