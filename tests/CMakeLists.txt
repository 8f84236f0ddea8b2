find_package(Catch2 REQUIRED)

add_library(fuzz-targets STATIC fuzz/targets.cpp)
target_link_libraries(fuzz-targets PUBLIC network guest)
add_library(fuzz-entry OBJECT fuzz/main.cpp)

# Only Clang has libFuzzer; see ci/fuzz.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer")
  add_executable(keepup-fuzzer)
  target_link_libraries(keepup-fuzzer PRIVATE fuzz-entry fuzz-targets)
  target_link_options(keepup-fuzzer PRIVATE -fsanitize=fuzzer)
endif()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
# Catch2 3 brings its own main().
if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  list(FILTER unit_sources EXCLUDE REGEX "/main\\.cpp$")
  set(catch Catch2::Catch2WithMain)
else()
  set(catch Catch2::Catch2)
endif()
add_executable(keepup-unit-tests ${unit_sources})
set_source_files_properties(unit/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(keepup-unit-tests PRIVATE cli backend writes fuzz-targets ${catch})
target_compile_definitions(keepup-unit-tests PRIVATE KEEPUP_SOURCE="${PROJECT_SOURCE_DIR}")
# Optimizing the assertions would take longer than running them.
target_compile_options(keepup-unit-tests PRIVATE -O0 -U_FORTIFY_SOURCE)
add_test(NAME unit COMMAND keepup-unit-tests)

add_executable(keepup-lying-guest e2e/lying_guest.cpp)
target_link_libraries(keepup-lying-guest PRIVATE guest)
target_link_options(keepup-lying-guest PRIVATE -static)

add_executable(keepup-bench-helper bench/helper.cpp)
target_link_libraries(keepup-bench-helper PRIVATE gate)
target_link_options(keepup-bench-helper PRIVATE -static-libstdc++ -static-libgcc)

add_executable(keepup-bench-hold-writes bench/hold_writes.cpp)
target_link_libraries(keepup-bench-hold-writes PRIVATE backend)

add_executable(keepup-bench-floor bench/floor.cpp)
target_link_libraries(keepup-bench-floor PRIVATE wire)
target_link_options(keepup-bench-floor PRIVATE -static)
