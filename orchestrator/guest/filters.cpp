#include "guest/filters.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

namespace keepup::guest {
namespace {

int install(std::string filter, unsigned long flags) {
  const sock_fprog program{static_cast<unsigned short>(filter.size() / sizeof(sock_filter)),
                           reinterpret_cast<sock_filter*>(filter.data())};
  return static_cast<int>(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
}

}  // namespace

bool install_filter(const std::string& filter) { return install(filter, 0) == 0; }

Fd install_holding_filter(const std::string& filter) {
  // Since Linux 5.19 a call that is being decided is not restarted by every signal.
  constexpr unsigned long wait_killable = 1U << 5U;
  Fd listener(install(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER | wait_killable));
  return listener || errno != EINVAL ? std::move(listener) : Fd(install(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER));
}

void prefer_direct_wakeups(int listener) {
  constexpr unsigned long set_flags = SECCOMP_IOW(4, std::uint64_t);
  ioctl(listener, set_flags, 1UL);
}

}  // namespace keepup::guest
