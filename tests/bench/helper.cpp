// The parts of the benchmarks that Python is too slow for. Each prints one number or serves until killed.
#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "base/sockets.h"
#include "rules/policy.h"
#include "store/log.h"

namespace {

using namespace keepup;

constexpr std::size_t block_size = std::size_t{1} << 20U;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

// The slowest of the kinds: seconds for one judgement among that many rules of one kind.
double judge_among(std::int64_t count) {
  double slowest = 0;
  for (const Crossing& crossing : {command_crossing({{"env", "A=1", "git", "-C", "sub", "push", "-f"}}),
                                   network_crossing({"www.host500.test", 443}), write_crossing("/srv/dir500/a/b.c")}) {
    Policy policy;
    for (std::int64_t i = 0; i < count; ++i) {
      policy.rules.push_back({.kind = crossing.kind,
                              .pattern = cat("/srv/dir", i, "/**"),
                              .command = {{"git", i == 500 ? "push" : cat("verb", i)}},
                              .hosts = {HostPattern(cat("*.host", i, ".test"))}});
    }
    constexpr int rounds = 2000;
    const auto start = Clock::now();
    for (int i = 0; i < rounds; ++i) {
      if (policy.evaluate(crossing).rule == nullptr) throw Error("no rule matched");
    }
    slowest = std::max(slowest, seconds_since(start) / rounds);
  }
  return slowest;
}

// Appends copies of the log's first run, each under a new id.
void fill_log(const std::string& state_folder, std::int64_t count) {
  Database database(state_folder, Database::Missing::create);
  std::vector<std::pair<std::string, std::string>> sample;
  database.query("SELECT event, body FROM log WHERE run = (SELECT run FROM log LIMIT 1)", {},
                 [&](const Row& row) { sample.emplace_back(row.text(0), row.text(1)); });
  database.transaction(Database::Commit::on_disk, [&] {
    for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) {
      const auto& [event, body] = sample.at(i % sample.size());
      append_record(database, cat("copy", i / sample.size()), event, body);
    }
  });
  database.execute("PRAGMA wal_checkpoint(TRUNCATE)");
}

// Answers each "b" with a gibibyte and any other byte with itself.
void serve() {
  const Fd listener = listen_loopback(0);
  write_all(STDOUT_FILENO, cat(local_port(listener.get()), '\n'));
  const std::string block(block_size, 'x');
  while (Fd client = accept_from(listener.get())) {
    std::thread([&block, socket = std::move(client)] {
      for (char request = 0; read(socket.get(), &request, 1) == 1;) {
        for (int i = 0; i < (request == 'b' ? 1024 : 1); ++i)
          write_all(socket.get(), request == 'b' ? std::string_view(block) : std::string_view(&request, 1));
      }
    }).detach();
  }
}

// From one pipe to another, in the fastest way that was found: large pipes, and a pause in which small writes pile up.
void carry() {
  for (const int pipe : {STDIN_FILENO, STDOUT_FILENO}) fcntl(pipe, F_SETPIPE_SZ, block_size);
  for (ssize_t moved = 0; (moved = splice(STDIN_FILENO, nullptr, STDOUT_FILENO, nullptr, block_size, 0)) > 0;) {
    if (std::cmp_less(moved, block_size / 2)) usleep(100);
  }
}

// `what` is "throughput", "connect" (the median time to a first reply) or "hold" (1,000 connections until stdin ends).
double visit(const std::string& what, const std::string& host, const std::string& port) {
  const addrinfo hints{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* address = nullptr;
  if (getaddrinfo(host.c_str(), port.c_str(), &hints, &address) != 0) throw Error("cannot resolve the server");
  std::string buffer(block_size, '\0');
  std::vector<double> times;
  std::vector<Fd> held;
  for (int i = 0; i < (what == "throughput" ? 1 : 1000); ++i) {
    const auto start = Clock::now();
    Fd socket(::socket(AF_INET, SOCK_STREAM, 0));
    if (connect(socket.get(), address->ai_addr, address->ai_addrlen) != 0) throw system_error("cannot connect");
    write_all(socket.get(), what == "throughput" ? "b" : "p");
    for (ssize_t left = what == "throughput" ? 1 << 30 : 1; left > 0;) {
      const ssize_t count = read(socket.get(), buffer.data(), buffer.size());
      if (count <= 0) throw Error("the reply was cut short");
      left -= count;
    }
    times.push_back(seconds_since(start));
    if (what == "hold") held.push_back(std::move(socket));
  }
  freeaddrinfo(address);
  if (what == "hold" && write_all(STDOUT_FILENO, "open\n")) wait_readable(STDIN_FILENO, Duration(-1));
  std::ranges::sort(times);
  return times.at(times.size() / 2);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const Strings words(argv + 1, argv + argc);
    if (words.at(0) == "serve") {
      serve();
    } else if (words[0] == "carry") {
      carry();
    } else if (words[0] == "fill-log") {
      fill_log(words.at(1), parse_integer(words.at(2)).value_or(0));
    } else {
      std::printf("%.9f\n", words[0] == "judge" ? judge_among(1000) : visit(words[0], words.at(1), words.at(2)));
    }
    return 0;
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, error.what());
    return 1;
  }
}
