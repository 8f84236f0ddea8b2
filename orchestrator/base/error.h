// Defines keepup's one error type, how an error is shown, and keepup's own exit statuses.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace keepup {

// Exit statuses that are keepup's own rather than the command's.
namespace exit_status {
constexpr int pending = 75;
constexpr int denied = 77;
constexpr int timeout = 124;
constexpr int failure = 125;
constexpr int cannot_execute = 126;
constexpr int not_found = 127;
constexpr int signal_base = 128;
}  // namespace exit_status

// What went wrong and where, with a hint on what to do about it.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, std::string hint = {});

  const std::string& hint() const { return hint_; }
  // The same error with `place` in front of its message.
  Error at(const std::string& place) const;

 private:
  std::string hint_;
};

// An error that ends with the text of the current errno.
Error system_error(const std::string& what, std::string hint = {});
std::string errno_text(int number);

// The lines a user sees, safe to print on a terminal.
std::string render_error(const std::exception& error);

}  // namespace keepup
