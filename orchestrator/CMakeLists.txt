find_package(Threads REQUIRED)
find_package(CURL REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Boost REQUIRED)

# Each shared object adds to the start-up of every `keepup run`, so these are linked as archives.
foreach(library yaml-cpp sqlite3 nettle idn2 unistring ncursesw tinfo seccomp)
  find_library(LIB_${library} NAMES lib${library}.a REQUIRED)
endforeach()

# A folder is a library of all its sources but main.cpp. ci/lint checks that includes point only upwards in this list.
function(keepup_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

keepup_module(base Threads::Threads nlohmann_json::nlohmann_json ${LIB_nettle})
keepup_module(wire base)
keepup_module(yaml base ${LIB_yaml-cpp})
keepup_module(rules base ${LIB_idn2} ${LIB_unistring})
keepup_module(guest wire ${LIB_seccomp})
keepup_module(profile rules wire yaml)
keepup_module(client wire)
keepup_module(plan profile)
keepup_module(engine base)
target_include_directories(engine PRIVATE ${CURL_INCLUDE_DIRS})
keepup_module(store base ${LIB_sqlite3} ${CMAKE_DL_LIBS})
keepup_module(gate plan store)
keepup_module(backend plan engine CURL::libcurl)
keepup_module(broker gate backend Boost::headers)
keepup_module(daemon broker spdlog::spdlog)
keepup_module(cli gate client engine CLI11::CLI11 ${LIB_ncursesw} ${LIB_tinfo})
target_compile_definitions(cli PRIVATE KEEPUP_VERSION="${PROJECT_VERSION}")

include(embed.cmake)
keepup_embed(profile profiles/*.yaml policy/default.yaml policy/host-sets.yaml images/host.yaml)

add_executable(keepup cli/main.cpp)
target_link_libraries(keepup PRIVATE cli)
# SQLite can load extensions but is never asked to, so its dlopen is left out.
target_link_options(keepup PRIVATE -static -Wl,--wrap=dlopen -Wl,--defsym=__wrap_dlopen=abort)

add_executable(keepupd daemon/main.cpp)
target_link_libraries(keepupd PRIVATE daemon)

add_executable(keepup-guest guest/main.cpp)
target_link_libraries(keepup-guest PRIVATE guest)
target_link_options(keepup-guest PRIVATE -static)

install(TARGETS keepup keepupd keepup-guest)
