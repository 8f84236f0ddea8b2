#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace keepup::guest {

// A DNS server that asks nobody. Each name gets a stand-in address, by which a later connection is named again.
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
