// Links two of keepup's programs over a unix socket. The kernel hands over descriptors, so no stream is copied.
#pragma once

#include <mutex>
#include <optional>

#include "wire/link.h"

namespace keepup::wire {

class UnixLink final : public Link {
 public:
  explicit UnixLink(Fd socket) : socket_(std::move(socket)) {}

  bool send(const std::string& bytes, const std::vector<int>& fds) override;
  std::optional<Frame> receive() override;
  void hang_up() override;
  int fd() const override { return socket_.get(); }

 private:
  bool receive_exactly(char* into, std::size_t length, std::vector<Fd>& fds) const;

  Fd socket_;
  std::mutex sending_;
};

}  // namespace keepup::wire
