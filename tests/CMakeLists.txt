find_package(Catch2 REQUIRED)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(keepup-unit-tests ${unit_sources})
target_link_libraries(keepup-unit-tests PRIVATE cli broker guest Catch2::Catch2)
# Optimizing the assertions would take longer than running them.
target_compile_options(keepup-unit-tests PRIVATE -O0 -U_FORTIFY_SOURCE)
add_test(NAME unit COMMAND keepup-unit-tests)

add_executable(keepup-bench-helper bench/helper.cpp)
target_link_libraries(keepup-bench-helper PRIVATE gate)
target_link_options(keepup-bench-helper PRIVATE -static-libstdc++ -static-libgcc)
