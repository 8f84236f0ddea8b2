#include "backend/seccomp.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cstddef>
#include <memory>
#include <mutex>

#include "base/json.h"
#include "guest/calls.h"

namespace keepup {
namespace {

using guest::Action;
using guest::Call;

// Most of these need a capability anyway. Refusing them keeps their code in the kernel out of reach.
constexpr std::array kernel_interfaces{"mount",        "umount2",       "pivot_root",      "fsopen",
                                       "fspick",       "open_tree",     "move_mount",      "mount_setattr",
                                       "setns",        "bpf",           "perf_event_open", "userfaultfd",
                                       "keyctl",       "add_key",       "request_key",     "open_by_handle_at",
                                       "syslog",       "quotactl",      "kexec_load",      "init_module",
                                       "finit_module", "delete_module", "pidfd_getfd",     "fanotify_init"};

// What Docker refuses besides, to a container with no capabilities.
constexpr std::string_view refused_by_engines =
    "_sysctl acct afs_syscall bdflush break chroot clock_settime clock_settime64 create_module fsconfig fsmount ftime "
    "get_kernel_syms get_mempolicy getpmsg gtty idle ioperm iopl kcmp kexec_file_load listmount lock lookup_dcookie "
    "lsm_get_self_attr lsm_list_modules lsm_set_self_attr mbind migrate_pages move_pages mpx nfsservctl nice oldfstat "
    "oldlstat oldolduname oldstat olduname pciconfig_iobase pciconfig_read pciconfig_write process_madvise prof profil "
    "putpmsg query_module quotactl_fd readdir reboot security set_mempolicy set_mempolicy_home_node setdomainname "
    "sethostname settimeofday sgetmask ssetmask statmount stime stty swapoff swapon sysfs tuxcall ulimit umount uselib "
    "ustat vhangup vm86 vm86old vserver";

// The machine's own, then the one that its 32-bit programs have.
std::vector<std::uint32_t> architectures() {
  const std::uint32_t native = seccomp_arch_native();
  if (native == SCMP_ARCH_X86_64) return {native, SCMP_ARCH_X86};
  if (native == SCMP_ARCH_AARCH64) return {native, SCMP_ARCH_ARM};
  return {native};
}

bool is_known(const char* name) { return seccomp_syscall_resolve_name(name) != __NR_SCMP_ERROR; }

scmp_arg_cmp has_bit(int argument, unsigned bit) {
  return {static_cast<unsigned>(argument), SCMP_CMP_MASKED_EQ, bit, bit};
}

// The rules for one architecture.
class Rules {
 public:
  explicit Rules(std::uint32_t architecture) : is_native(architecture == seccomp_arch_native()) {
    if (is_native) return;
    seccomp_arch_add(context.get(), architecture);
    seccomp_arch_remove(context.get(), SCMP_ARCH_NATIVE);
  }

  // See `refusal_of_unknown_calls` for the one call that a library can be too old for.
  void add(std::uint32_t action, const char* name, const std::vector<scmp_arg_cmp>& conditions = {}) const {
    if (std::string_view(name) == "fchmodat2" && !is_known(name)) return;
    const int result = seccomp_rule_add_array(context.get(), action, seccomp_syscall_resolve_name(name),
                                              static_cast<unsigned>(conditions.size()), conditions.data());
    if (result != 0) throw Error(cat("cannot filter the system call ", name, ": ", errno_text(-result)));
  }

  const bool is_native;
  std::unique_ptr<void, void (*)(scmp_filter_ctx)> context{seccomp_init(SCMP_ACT_ALLOW), seccomp_release};
};

std::string compile(const std::function<void(const Rules&)>& add_rules) {
  std::optional<Rules> all;
  for (const std::uint32_t architecture : architectures()) {
    Rules rules(architecture);
    seccomp_attr_set(rules.context.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS));
    add_rules(rules);
    if (!all) {
      all.emplace(std::move(rules));
    } else if (seccomp_merge(all->context.get(), rules.context.release()) != 0) {
      throw Error("cannot join two system call filters");
    }
  }
  const Fd file = memory_file("");
  if (!all || seccomp_export_bpf(all->context.get(), file.get()) != 0)
    throw Error("cannot compile a system call filter");
  return read_file(proc_path(file.get())).value_or("");
}

// libseccomp has no name for fchmodat2 before 2.5.5, and the call could set a setuid bit. These instructions go in
// front of a filter and refuse it, as a kernel before 6.6 does. Its number is the same on every architecture.
std::string refusal_of_unknown_calls() {
  constexpr std::uint32_t fchmodat2 = 452;
  constexpr std::array<sock_filter, 3> refusal{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                                {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, fchmodat2},
                                                {BPF_RET | BPF_K, 0, 0, SCMP_ACT_ERRNO(ENOSYS)}}};
  return is_known("fchmodat2") ? "" : std::string(reinterpret_cast<const char*>(refusal.data()), sizeof refusal);
}

// The calls that guest/emulation.h describes.
void add_emulated(const Rules& rules, bool held) {
  rules.add(held ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO(ENOSYS), "openat2");
  for (const Call& call : guest::watched_calls()) {
    if (call.action == Action::chmod)
      rules.add(held ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO(EPERM), call.name, {has_bit(call.value, S_ISGID)});
  }
}

void refuse_set_id_files(const Rules& rules) {
  constexpr unsigned tmpfile_bit = O_TMPFILE & ~O_DIRECTORY;
  for (const unsigned bit : {unsigned{S_ISUID}, unsigned{S_ISGID}}) {
    rules.add(SCMP_ACT_ERRNO(EPERM), "mknod", {has_bit(1, bit)});
    rules.add(SCMP_ACT_ERRNO(EPERM), "mknodat", {has_bit(2, bit)});
    for (const Call& call : guest::watched_calls()) {
      if (call.action == Action::creat || (call.action == Action::chmod && bit == S_ISUID))
        rules.add(SCMP_ACT_ERRNO(EPERM), call.name, {has_bit(call.value, bit)});
      if (call.action != Action::open) continue;
      for (const unsigned creates : {unsigned{O_CREAT}, tmpfile_bit})
        rules.add(SCMP_ACT_ERRNO(EPERM), call.name, {has_bit(call.flags, creates), has_bit(call.value, bit)});
    }
  }
  if (!rules.is_native) add_emulated(rules, false);
}

void harden(const Rules& rules, bool has_engine) {
  for (const char* name : kernel_interfaces) rules.add(SCMP_ACT_ERRNO(EPERM), name);
  for (const char* name : {"unshare", "clone"}) rules.add(SCMP_ACT_ERRNO(EPERM), name, {has_bit(0, CLONE_NEWUSER)});
  // Their arguments are in memory, where a filter cannot see them. Told this, programs use older calls.
  for (const char* name : {"clone3", "io_uring_setup"}) rules.add(SCMP_ACT_ERRNO(ENOSYS), name);
  // These sockets belong to no network namespace, and lead to the hypervisor. The rule also costs a 32-bit program its
  // socketcall, so it is left to the engine where there is one.
  if (!has_engine) rules.add(SCMP_ACT_ERRNO(EPERM), "socket", {{0, SCMP_CMP_MASKED_EQ, 0xffffffff, AF_VSOCK}});
  refuse_set_id_files(rules);
}

void hold_writes(const Rules& rules, bool descriptor_writes) {
  for (const Call& call : guest::watched_calls()) {
    if (call.action == Action::exec || (call.path < 0 && !descriptor_writes)) continue;
    if (call.action == Action::open) {
      for (const int bit : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC})
        rules.add(SCMP_ACT_NOTIFY, call.name, {has_bit(call.flags, static_cast<unsigned>(bit))});
    } else if (call.action == Action::times && !descriptor_writes) {
      rules.add(SCMP_ACT_NOTIFY, call.name, {{static_cast<unsigned>(call.path), SCMP_CMP_NE, 0, 0}});
    } else {
      rules.add(SCMP_ACT_NOTIFY, call.name);
    }
  }
}

// A 32-bit program's writes are not held: they still meet the mounts. The programs that it starts are held, or it could
// get round a command rule.
std::string holding_filter(HeldCalls held, bool programs) {
  if (held == HeldCalls::none && !programs) return {};
  return compile([&](const Rules& rules) {
    // With a listener of its own, a command could let its held calls through once the guest's had closed.
    rules.add(SCMP_ACT_ERRNO(EBUSY), "seccomp", {has_bit(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)});
    for (const Call& call : guest::watched_calls()) {
      if (programs && call.action == Action::exec) rules.add(SCMP_ACT_NOTIFY, call.name);
    }
    if (!rules.is_native || held == HeldCalls::none) return;
    if (held != HeldCalls::set_id) hold_writes(rules, held == HeldCalls::all_writes);
    add_emulated(rules, true);
  });
}

std::vector<wire::CallNumber> call_numbers() {
  std::vector<wire::CallNumber> numbers;
  for (const std::uint32_t architecture : architectures()) {
    std::uint8_t index = 0;
    for (const Call& call : guest::watched_calls()) {
      numbers.push_back({architecture, seccomp_syscall_resolve_name_arch(architecture, call.name), index++,
                         architecture == seccomp_arch_native()});
    }
  }
  return numbers;
}

// Calls newer than mseal have not been looked at, so they are left out, and fail as on an older kernel.
Strings known_calls() {
  constexpr int newest = 462;
  Strings names{"arm_fadvise64_64", "breakpoint", "cacheflush", "set_tls"};
  for (const std::uint32_t architecture : architectures()) {
    for (int number = 0; number <= newest; ++number) {
      const std::unique_ptr<char, void (*)(void*)> name(seccomp_syscall_resolve_num_arch(architecture, number), free);
      if (name) names.emplace_back(name.get());
    }
  }
  drop_repeats(names);
  return names;
}

Json allow_if(const char* name, const char* comparison, std::int64_t value) {
  const Json condition = Json::object({{"index", 0}, {"op", comparison}, {"value", value}, {"valueTwo", 0}});
  return Json::object({{"names", Strings{name}}, {"action", "SCMP_ACT_ALLOW"}, {"args", Json::List{condition}}});
}

Json fail_with(int error, const Strings& names) {
  return Json::object({{"names", names}, {"action", "SCMP_ACT_ERRNO"}, {"errnoRet", error}});
}

}  // namespace

wire::Filters compile_filters(HeldCalls held, bool has_engine) {
  static std::mutex mutex;
  static std::map<std::pair<HeldCalls, bool>, wire::Filters> compiled;
  const std::pair key(held, has_engine);
  const std::lock_guard lock(mutex);
  if (const auto found = compiled.find(key); found != compiled.end()) return found->second;
  return compiled[key] = {
             .hardening = refusal_of_unknown_calls() + compile([&](const Rules& rules) { harden(rules, has_engine); }),
             .holding = holding_filter(held, false),
             .holding_programs = holding_filter(held, true),
             .refusing = compile([](const Rules& rules) { add_emulated(rules, false); }),
             .numbers = call_numbers()};
}

std::string no_network_filter() {
  return compile([](const Rules& rules) {
    for (scmp_datum_t family = AF_UNIX + 1; family < AF_NETLINK; ++family)
      rules.add(SCMP_ACT_ERRNO(EACCES), "socket", {{0, SCMP_CMP_EQ, family, 0}});
    rules.add(SCMP_ACT_ERRNO(EACCES), "socket", {{0, SCMP_CMP_GT, AF_NETLINK, 0}});
  });
}

std::string engine_seccomp_profile(bool is_rootless) {
  static const Strings known = known_calls();
  const Strings missing{"clone3", "io_uring_setup", "io_uring_enter", "io_uring_register"};
  Strings refused = split(refused_by_engines, ' ');
  refused.insert(refused.end(), kernel_interfaces.begin(), kernel_interfaces.end());
  if (!is_rootless) refused.emplace_back("unshare");
  Strings allowed = known;
  std::erase_if(allowed, [&](const std::string& name) {
    return contains(refused, name) || contains(missing, name) || name == "clone" || name == "socket" ||
           name == "personality";
  });
  constexpr int new_namespaces =
      CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWCGROUP;
  constexpr std::int64_t only_ask = 0xffffffff;
  Json::List rules{Json::object({{"names", allowed}, {"action", "SCMP_ACT_ALLOW"}}),
                   fail_with(ENOSYS, missing),
                   allow_if("clone", "SCMP_CMP_MASKED_EQ", new_namespaces),
                   allow_if("socket", "SCMP_CMP_NE", AF_VSOCK),
                   allow_if("personality", "SCMP_CMP_EQ", only_ask),
                   allow_if("personality", "SCMP_CMP_MASKED_EQ",
                            only_ask & ~(int{PER_LINUX32} | int{UNAME26} | int{ADDR_NO_RANDOMIZE}))};
  const Strings names = architectures().front() == SCMP_ARCH_X86_64    ? Strings{"SCMP_ARCH_X86_64", "SCMP_ARCH_X86"}
                        : architectures().front() == SCMP_ARCH_AARCH64 ? Strings{"SCMP_ARCH_AARCH64", "SCMP_ARCH_ARM"}
                                                                       : Strings{};
  // The runtime answers ENOSYS for a call that is newer than any in the profile.
  return Json::object({{"defaultAction", "SCMP_ACT_ERRNO"}, {"architectures", names}, {"syscalls", std::move(rules)}})
      .dump();
}

}  // namespace keepup
