# Compiles the files matching the given patterns into `target`, as the table that profile/built_in.h declares.
function(keepup_embed target)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${ARGN})
  set(entries "")
  foreach(name ${files})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${name})
    file(READ ${PROJECT_SOURCE_DIR}/${name} text)
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT built_in.cpp @ONLY CONTENT [[
#include "profile/built_in.h"
static constexpr std::pair<const char*, const char*> embedded[] = {
@entries@};
const std::map<std::string, std::string_view>& keepup::built_in_files() {
  static const std::map<std::string, std::string_view> files(std::begin(embedded), std::end(embedded));
  return files;
}
]])
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/built_in.cpp)
endfunction()
