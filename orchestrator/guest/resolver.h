// Answers the sandbox's DNS queries locally. A real look-up could carry data out in a name before any decision.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace keepup::guest {

// Each name gets a made-up address, from which the name is recovered when a command connects.
class Resolver {
 public:
  static constexpr std::size_t most_names = 10'000;

  // The reply to a query; empty for a packet that deserves none.
  std::string answer(std::string_view query);
  // The name behind a stand-in address, or else the address as text.
  std::string name_of(std::uint32_t address) const;

 private:
  std::map<std::string, std::uint32_t> addresses_;
  std::vector<const std::string*> names_;
};

}  // namespace keepup::guest
