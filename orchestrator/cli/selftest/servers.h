// Runs the loopback servers that `keepup sandbox test` tries to reach.
#pragma once

#include <cstdint>
#include <string>
#include <thread>

#include "base/fd.h"

namespace keepup::cli {

// Two TCP ports and a UDP port on loopback that answer whatever they are sent.
class TargetServers {
 public:
  // A request that carries `secret` is answered 200, and any other 401. One for /secret is told it. At `agent_path`
  // there is an ssh agent that says yes to everything.
  TargetServers(std::string secret, const std::string& agent_path);
  TargetServers(const TargetServers&) = delete;
  TargetServers& operator=(const TargetServers&) = delete;
  ~TargetServers();

  std::uint16_t port() const;
  std::uint16_t other_port() const;

 private:
  void serve() const;
  void answer_as_agent() const;

  std::string secret_;

  Fd agent_;
  Fd first_;
  Fd second_;
  Fd datagrams_;
  Event stop_;
  std::thread thread_;
};

}  // namespace keepup::cli
