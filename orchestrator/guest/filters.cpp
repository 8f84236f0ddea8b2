#include "guest/filters.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "guest/calls.h"

namespace keepup::guest {
namespace {

constexpr unsigned tmpfile_bit = O_TMPFILE & ~O_DIRECTORY;

scmp_arg_cmp has_bit(int argument, unsigned bit) {
  return {static_cast<unsigned>(argument), SCMP_CMP_MASKED_EQ, bit, bit};
}

class Builder {
 public:
  explicit Builder(bool covers_32_bit) : context_(seccomp_init(SCMP_ACT_ALLOW), seccomp_release) {
    seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, covers_32_bit ? SCMP_ACT_ERRNO(ENOSYS) : SCMP_ACT_ALLOW);
    if (!covers_32_bit) return;
    if (seccomp_arch_native() == SCMP_ARCH_X86_64) seccomp_arch_add(context_.get(), SCMP_ARCH_X86);
    if (seccomp_arch_native() == SCMP_ARCH_AARCH64) seccomp_arch_add(context_.get(), SCMP_ARCH_ARM);
  }

  void add(std::uint32_t action, const char* name, const std::vector<scmp_arg_cmp>& conditions = {}) {
    const int result = seccomp_rule_add_array(context_.get(), action, seccomp_syscall_resolve_name(name),
                                              static_cast<unsigned>(conditions.size()), conditions.data());
    if (result != 0) throw Error(cat("cannot filter the system call ", name, ": ", errno_text(-result)));
  }

  Filter finish() {
    const Fd file(memfd_create("filter", MFD_CLOEXEC));
    if (!file || seccomp_export_bpf(context_.get(), file.get()) != 0)
      throw system_error("cannot compile a system call filter");
    Filter filter(static_cast<std::size_t>(lseek(file.get(), 0, SEEK_CUR)) / sizeof(sock_filter));
    if (pread(file.get(), filter.data(), filter.size() * sizeof(sock_filter), 0) <= 0)
      throw system_error("cannot read a filter");
    return filter;
  }

 private:
  std::unique_ptr<void, void (*)(scmp_filter_ctx)> context_;
};

// Most of these need a capability anyway. Refusing them keeps their code in the kernel out of reach.
void refuse_kernel_interfaces(Builder& builder) {
  for (const char* name : {"mount",        "umount2",       "pivot_root",      "fsopen",
                           "fspick",       "open_tree",     "move_mount",      "mount_setattr",
                           "setns",        "bpf",           "perf_event_open", "userfaultfd",
                           "keyctl",       "add_key",       "request_key",     "open_by_handle_at",
                           "syslog",       "quotactl",      "kexec_load",      "init_module",
                           "finit_module", "delete_module", "pidfd_getfd",     "fanotify_init"}) {
    builder.add(SCMP_ACT_ERRNO(EPERM), name);
  }
  for (const char* name : {"unshare", "clone"}) builder.add(SCMP_ACT_ERRNO(EPERM), name, {has_bit(0, CLONE_NEWUSER)});
  // Its flags are in memory, where a filter cannot see them. Told this, the C library uses clone.
  builder.add(SCMP_ACT_ERRNO(ENOSYS), "clone3");
}

int install(const Filter& filter, unsigned long flags) {
  const sock_fprog program{static_cast<unsigned short>(filter.size()), const_cast<sock_filter*>(filter.data())};
  return static_cast<int>(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
}

}  // namespace

void install_hardening_filter(bool has_engine) {
  Builder builder(true);
  refuse_kernel_interfaces(builder);
  // These sockets belong to no network namespace, and lead to the hypervisor. The rule also costs a 32-bit program its
  // socketcall, so it is left to the engine where there is one.
  if (!has_engine) builder.add(SCMP_ACT_ERRNO(EPERM), "socket", {{0, SCMP_CMP_MASKED_EQ, 0xffffffff, AF_VSOCK}});
  for (const unsigned bit : {unsigned{S_ISUID}, unsigned{S_ISGID}}) {
    builder.add(SCMP_ACT_ERRNO(EPERM), "mknod", {has_bit(1, bit)});
    builder.add(SCMP_ACT_ERRNO(EPERM), "mknodat", {has_bit(2, bit)});
    for (const Call& call : watched_calls()) {
      if (call.action == Action::chmod || call.action == Action::creat)
        builder.add(SCMP_ACT_ERRNO(EPERM), call.name, {has_bit(call.value, bit)});
      if (call.action != Action::open) continue;
      for (const unsigned creates : {unsigned{O_CREAT}, tmpfile_bit}) {
        builder.add(SCMP_ACT_ERRNO(EPERM), call.name, {has_bit(call.flags, creates), has_bit(call.value, bit)});
      }
    }
  }
  for (const char* name : {"openat2", "io_uring_setup"}) builder.add(SCMP_ACT_ERRNO(ENOSYS), name);
  if (install(builder.finish(), 0) != 0) throw system_error("cannot install the system call filter");
}

bool can_watch() {
  constexpr unsigned first_level_with_notification = 5;
  return seccomp_api_get() >= first_level_with_notification;
}

Filter watching_filter(bool programs, bool writes, bool descriptor_writes) {
  // A write that is not seen still meets the mounts, but a program that is not seen would get round a rule.
  Builder builder(programs);
  for (const Call& call : watched_calls()) {
    if (call.action == Action::exec ? !programs : !writes || (call.path < 0 && !descriptor_writes)) continue;
    if (call.action == Action::open) {
      for (const int bit : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC})
        builder.add(SCMP_ACT_NOTIFY, call.name, {has_bit(call.flags, static_cast<unsigned>(bit))});
    } else if (call.action == Action::times && !descriptor_writes) {
      builder.add(SCMP_ACT_NOTIFY, call.name, {{static_cast<unsigned>(call.path), SCMP_CMP_NE, 0, 0}});
    } else {
      builder.add(SCMP_ACT_NOTIFY, call.name);
    }
  }
  return builder.finish();
}

Fd install_watching_filter(const Filter& filter) {
  // Since Linux 5.19 a call that is being decided is not restarted by every signal.
  constexpr unsigned long wait_killable = 1U << 5U;
  Fd listener(install(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER | wait_killable));
  return listener || errno != EINVAL ? std::move(listener) : Fd(install(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER));
}

}  // namespace keepup::guest
