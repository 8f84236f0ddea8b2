# `cmake --install`, and the archive and the .deb by `cpack`.
include(GNUInstallDirs)
install(TARGETS keepup keepupd keepup-guest)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ TYPE DATA)
install(DIRECTORY profiles policy images ci/apparmor DESTINATION ${CMAKE_INSTALL_DATADIR}/keepup USE_SOURCE_PERMISSIONS)
install(PROGRAMS ci/action/step ci/action/provide DESTINATION ${CMAKE_INSTALL_DATADIR}/keepup/ci)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md SECURITY.md TYPE DOC)

# The packages carry the shared objects that the programs need, as their names and versions differ from one system to
# the next. An RPATH, unlike a RUNPATH, also serves for what those objects need in turn.
foreach(program keepup keepupd)
  get_target_property(options ${program} LINK_OPTIONS)
  if(NOT "-static" IN_LIST options)
    set_target_properties(${program} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/keepup")
    target_link_options(${program} PRIVATE -Wl,--disable-new-dtags)
    install(CODE "set(program $<TARGET_FILE:${program}>)" COMPONENT libraries EXCLUDE_FROM_ALL)
    install(SCRIPT ci/bundle.cmake COMPONENT libraries EXCLUDE_FROM_ALL)
  endif()
endforeach()
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};keepup;ALL;/;${PROJECT_BINARY_DIR};keepup;libraries;/")

# Debian 12 has glibc 2.36, but nothing in the packages uses what that added; a test checks so. On a newer system the
# packages need that system's own version.
execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE glibc)
string(REGEX MATCH "[0-9.]+" glibc "${glibc}")
if(glibc VERSION_EQUAL 2.36)
  set(glibc 2.35)
endif()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_FILE_NAME keepup-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The keepup maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Sandbox for coding agents and CI jobs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Runs a command in a container, asks before anything crosses its fence,\nand logs each decision.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${glibc}), libgcc-s1, libstdc++6 (>= 12)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "docker.io | docker-ce | podman, bubblewrap, ca-certificates, git, openssh-client")
set(CPACK_STRIP_FILES ON)
include(CPack)
