#include "../fuzz/targets.h"
#include "base/files.h"
#include "base/path.h"
#include "catch.h"

using namespace keepup;

TEST_CASE("each parser keeps its properties on its fuzzing corpus") {
  for (const auto& [name, target] : fuzz::targets()) {
    const std::string folder = child_of(KEEPUP_SOURCE "/tests/fuzz/corpus", name);
    REQUIRE_FALSE(list_folder(folder).empty());
    for (const std::string& file : list_folder(folder)) {
      INFO(child_of(folder, file));
      CHECK_NOTHROW(target(read_file(child_of(folder, file)).value_or("")));
    }
  }
}
