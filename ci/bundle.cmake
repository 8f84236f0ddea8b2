# Copies the shared objects that `program` needs into a package, each with its licence. The C and C++ run-time
# libraries are left to the system, whose own package manager needs them too.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+)\\.so")

foreach(library ${libraries})
  cmake_path(GET library FILENAME name)
  file(REAL_PATH ${library} real)
  file(INSTALL ${real} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/keepup RENAME ${name})

  cmake_path(GET real FILENAME real_name)
  execute_process(COMMAND dpkg-query --search */${real_name} OUTPUT_VARIABLE owner ERROR_QUIET)
  if(owner MATCHES "^([^:]+):")
    set(package ${CMAKE_MATCH_1})
    file(REAL_PATH /usr/share/doc/${package}/copyright licence)
    if(EXISTS ${licence})
      file(INSTALL ${licence} DESTINATION ${CMAKE_INSTALL_PREFIX}/share/doc/keepup/licences RENAME ${package})
    endif()
  endif()
endforeach()
