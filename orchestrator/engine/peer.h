// Says how to reach an engine or a cluster, and opens a plain byte stream to one.
#pragma once

#include <memory>
#include <mutex>

#include "base/fd.h"
#include "base/subprocess.h"

namespace keepup {

// The first three are PEM text.
struct TlsSettings {
  std::string authorities;  // empty for the system's
  std::string certificate;
  std::string key;
  bool verifies = true;
};

// With none of `unix_socket` and `tunnel`, it is reached at a request's URL.
struct Peer {
  std::string unix_socket;
  Subprocess tunnel;  // a program whose stdin and stdout lead there, if it has an `argv`
  TlsSettings tls;
  std::string proxy;
  std::string connect_to;  // "HOST:PORT", in place of the URL's, which is then only the name on the certificate
  std::string reuse_key;   // requests with the same one, unless it is empty, may share connections
};

// Starts a `Peer::tunnel` on a socket. It ends when the other end of that is closed.
void start_tunnel(const Subprocess& program, const Fd& socket, const Fd& errors);

// What such a program has printed to a `memory_file`, on one line.
std::string complaint_in(const Fd& errors);

// The end of what a program on the far side has written to its stderr. Thread-safe.
class FarErrors {
 public:
  void add(std::string_view bytes);
  std::string text() const;

 private:
  mutable std::mutex mutex_;
  std::string text_;
};

// A program's stdin and stdout, on another machine. Shutting `in` down, or closing both, ends the connection.
struct FarStreams {
  Fd in;
  Fd out;
  std::shared_ptr<FarErrors> errors = std::make_shared<FarErrors>();
};

// Runs what carries a stream on a thread, which the daemon waits for when it exits. Throws if there is none to be had.
void carry_in_background(std::function<void()> work);

}  // namespace keepup
