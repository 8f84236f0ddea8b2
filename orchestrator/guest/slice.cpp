#include "guest/slice.h"

#include <sys/time.h>

#include <csignal>

namespace keepup::guest {
namespace {

volatile std::sig_atomic_t over = 0;

// With a handler in place a sandboxed program could send the signal too, so there is one only during a slice.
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
Slice::Slice() {
  over = 0;
  set_alarm([](int /*number*/) { over = 1; }, 1000);
}

Slice::~Slice() { set_alarm(SIG_DFL, 0); }

bool Slice::is_over() { return over != 0; }

}  // namespace keepup::guest
