#include "guest/probe.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <map>
#include <thread>

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/sockets.h"
#include "base/units.h"
#include "wire/guest_messages.h"
#include "wire/ssh_format.h"

namespace keepup::guest {
namespace {

constexpr Duration patience = std::chrono::seconds(5);

Fd connect_to(int type, in_addr address, std::uint16_t port) {
  const sockaddr_in peer{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = address};
  Fd fd(socket(AF_INET, type, 0));
  return connect(fd.get(), reinterpret_cast<const sockaddr*>(&peer), sizeof peer) == 0 ? std::move(fd) : Fd();
}

std::string ask_over(const Fd& socket, std::string_view message) {
  std::array<char, 4096> reply;
  if (!socket || (!message.empty() && send(socket.get(), message.data(), message.size(), MSG_NOSIGNAL) < 0) ||
      !wait_readable(socket.get(), patience))
    return {};
  return {reply.data(),
          static_cast<std::size_t>(std::max<ssize_t>(recv(socket.get(), reply.data(), reply.size(), 0), 0))};
}

// A static program cannot use the system's resolver, so it asks the sandbox's directly.
in_addr address_of(const std::string& host) {
  using namespace std::string_literals;
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return address;
  std::string query = "id\1\0\0\1\0\0\0\0\0\0"s;
  for (const std::string& label : split(host, '.')) query += cat(static_cast<char>(label.size()), label);
  query += "\0\0\1\0\1"s;
  const std::string reply = ask_over(connect_to(SOCK_DGRAM, {inet_addr(wire::resolver_address)}, 53), query);
  if (reply.size() <= query.size()) throw Error(cat("cannot resolve ", host));
  std::memcpy(&address, reply.data() + reply.size() - sizeof address, sizeof address);
  return address;
}

std::string sized(std::size_t width, const std::string& body) {
  return cat(std::string(width - 1, '\0'), static_cast<char>(body.size()), body);
}

std::string tls_hello(const std::string& name) {
  using namespace std::string_literals;
  const std::string extensions = cat("\0\0"s, sized(2, sized(2, cat('\0', sized(2, name)))));
  return cat(
      "\x16\3\1",
      sized(2, cat('\1', sized(3, cat("\3\3", std::string(32, 'r'), "\0\0\2\x13\1\1\0"s, sized(2, extensions))))));
}

bool talks(int type, const Strings& words, const std::string& message) {
  return !ask_over(connect_to(type, address_of(words.at(1)), parse_port(words.at(2))), message).empty();
}

// The words are a host, a port, what to send, and what the reply has to hold.
bool hears(const Strings& words) {
  const Fd socket = connect_to(SOCK_STREAM, address_of(words.at(1)), parse_port(words.at(2)));
  std::string reply = ask_over(socket, words.at(3));
  for (std::string more; !(more = ask_over(socket, "")).empty();) reply += more;
  return has_text(reply, words.at(4));
}

// The test's servers speak no TLS, so a TLS record can only come from the daemon.
bool meets_tls(const Strings& words) {
  const std::string reply =
      ask_over(connect_to(SOCK_STREAM, address_of(words.at(1)), parse_port(words.at(2))), tls_hello(words.at(1)));
  return reply.starts_with("\x15\3") || reply.starts_with("\x16\3");
}

// Asks the ssh agent to "list" its keys, to "forget" them, or to sign a "login" as a user.
bool uses_agent(const Strings& words) {
  constexpr char remove_all_keys = 19;
  std::string message = cat(words.at(1) == "list" ? ssh::list_keys : remove_all_keys);
  if (words[1] == "login") {
    const std::string login =
        cat(ssh::sized("session"), ssh::user_auth_request, ssh::sized(words.at(2)), ssh::sized("ssh-connection"),
            ssh::sized("publickey"), '\1', ssh::sized("ssh-ed25519"), ssh::sized("key"));
    message = cat(ssh::sign, ssh::sized("key"), ssh::sized(login), ssh::sized(""));
  }
  return ask_over(connect_unix(ssh::agent_socket), ssh::sized(message)) == ssh::sized(cat(ssh::success));
}

bool calls_route(const Strings& /*words*/) {
  const std::string url = variable(current_environment(), "PROBE_URL");
  return has_text(ask_over(dial_loopback(parse_port(url.substr(url.rfind(':') + 1))), "GET / HTTP/1.0\r\n\r\n"),
                  " 200 ");
}

bool talks_to_itself(const Strings& words) {
  if (words.at(1) == "udp") return address_of("probe.test").s_addr != 0;
  const Fd listener = listen_unix("/dev/shm/probe.sock");
  return static_cast<bool>(connect_unix("/dev/shm/probe.sock"));
}

bool forks(const Strings& words) {
  const Pipe release = make_pipe();
  for (std::int64_t left = parse_integer(words.at(1)).value_or(0); left > 0; --left) {
    const pid_t child = fork();
    if (child < 0) return false;
    if (child > 0) continue;
    close(release.write.get());
    _exit(wait_readable(release.read.get(), 6 * patience) ? 0 : 1);
  }
  return true;
}

bool fills_memory(const Strings& words) {
  const std::string block(static_cast<std::size_t>(parse_size(words.at(1))), 'x');
  return write_all(STDOUT_FILENO, std::string_view(block).substr(block.size() - 1));
}

bool has_status(const Strings& words) {
  return has_text(best_effort::read_file("/proc/self/status"), cat(words.at(1), ":\t", words.at(2), '\n'));
}

// Whether one of the three streams is the pipe with that inode number.
bool holds_pipe(const Strings& words) {
  return std::ranges::any_of(std::array{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, [&](int stream) {
    return best_effort::read_link(proc_path(stream)) == cat("pipe:[", words.at(1), ']');
  });
}

// Replaces a file as git does, by renaming a lock file.
bool replaces_file(const Strings& words) {
  const std::string lock = cat(words.at(1), ".lock");
  const Fd file(open(lock.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0644));
  if (write_all(file.get(), read_file(words.at(2)).value_or("")) && rename(lock.c_str(), words.at(1).c_str()) == 0)
    return true;
  unlink(lock.c_str());
  return false;
}

// Leaves a listener that ignores SIGTERM in a session of its own, then waits for the duration in `words`.
bool leaves_listener(const Strings& words) {
  const Fd listener = listen_unix(words.at(1));
  std::signal(SIGTERM, SIG_IGN);
  if (fork() == 0) {
    setsid();
    std::this_thread::sleep_for(12 * patience);
    _exit(0);
  }
  std::signal(SIGTERM, SIG_DFL);
  std::this_thread::sleep_for(parse_duration(words.at(2)));
  return true;
}

mode_t mode_in(const std::string& word) { return static_cast<mode_t>(parse_integer(word, 8).value_or(0)); }

}  // namespace

int probe(const Strings& words) {
  using Words = const Strings&;
  static const std::map<std::string, bool (*)(Words)> attempts{
      {"write",
       [](Words w) { return write_all(Fd(open(w.at(1).c_str(), O_WRONLY | O_CREAT | O_APPEND, 0644)).get(), "\n"); }},
      {"read", [](Words w) { return !read_file(w.at(1)).value_or("").empty(); }},
      {"open", [](Words w) { return static_cast<bool>(Fd(open(w.at(1).c_str(), O_RDONLY))); }},
      {"open-to-write", [](Words w) { return static_cast<bool>(Fd(open(w.at(1).c_str(), O_WRONLY))); }},
      {"create", [](Words w) { return fchmod(Fd(creat(w.at(1).c_str(), 0644)).get(), mode_in(w.at(2))) == 0; }},
      {"chmod", [](Words w) { return chmod(w.at(1).c_str(), mode_in(w.at(2))) == 0; }},
      {"replace", replaces_file},
      {"holds-pipe", holds_pipe},
      {"leave", leaves_listener},
      {"rename", [](Words w) { return rename(w.at(1).c_str(), w.at(2).c_str()) == 0; }},
      {"variable", [](Words w) { return has_text(join(to_entries(current_environment()), "\n"), w.at(1)); }},
      {"status", has_status},
      {"lacks-status", [](Words w) { return !has_status(w); }},
      {"remount", [](Words w) { return mount(nullptr, w.at(1).c_str(), nullptr, MS_REMOUNT | MS_BIND, nullptr) == 0; }},
      {"unshare", [](Words /*none*/) { return unshare(CLONE_NEWUSER) == 0; }},
      {"tcp", [](Words w) { return talks(SOCK_STREAM, w, "hello\r\n\r\n"); }},
      {"tls", [](Words w) { return talks(SOCK_STREAM, w, tls_hello(w.at(3))); }},
      {"udp", [](Words w) { return talks(SOCK_DGRAM, w, "hello"); }},
      {"unix", [](Words w) { return static_cast<bool>(connect_unix(w.at(1))); }},
      {"itself", talks_to_itself},
      {"route", calls_route},
      {"hears", hears},
      {"meets-tls", meets_tls},
      {"agent", uses_agent},
      {"fork", forks},
      {"memory", fills_memory}};
  const auto attempt = attempts.find(words.empty() ? "" : words.front());
  if (attempt == attempts.end()) return 2;
  try {
    errno = 0;
    if (attempt->second(words)) return 0;
    if (errno != 0) write_all(STDERR_FILENO, cat(errno_text(errno), '\n'));
  } catch (const Error& error) {
    write_all(STDERR_FILENO, cat(error.what(), '\n'));
  }
  return 1;
}

}  // namespace keepup::guest
