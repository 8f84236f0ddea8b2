#include <cstdint>
#include <cstdlib>

#include "targets.h"

// libFuzzer's entry. KEEPUP_FUZZ_TARGET names the parser.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const name = std::getenv("KEEPUP_FUZZ_TARGET");
  static const auto target = keepup::fuzz::targets().at(name != nullptr ? name : "");
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
