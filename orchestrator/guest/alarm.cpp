#include "guest/alarm.h"

#include <sys/time.h>

#include <csignal>

namespace keepup::guest {
namespace {

// PID 1 gets a signal from inside the sandbox only if it has a handler for it. So that a command cannot interrupt the
// guest at will, there is a handler only while the timer runs.
void set_alarm(void (*handler)(int), suseconds_t period) {
  struct sigaction action {};
  action.sa_handler = handler;
  const itimerval timer{{0, period}, {0, period}};
  if (period > 0) sigaction(SIGALRM, &action, nullptr);
  setitimer(ITIMER_REAL, &timer, nullptr);
  if (period == 0) sigaction(SIGALRM, &action, nullptr);
}

}  // namespace

// The timer repeats, in case its first signal comes just before a call starts to block.
Alarm::Alarm(std::chrono::microseconds period) {
  set_alarm([](int /*number*/) {}, period.count());
}

Alarm::~Alarm() { set_alarm(SIG_DFL, 0); }

}  // namespace keepup::guest
