# `cmake --install`, and a .deb by `cpack`.
include(GNUInstallDirs)
install(TARGETS keepup keepupd keepup-guest)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ TYPE DATA)
install(DIRECTORY profiles policy images DESTINATION ${CMAKE_INSTALL_DATADIR}/keepup USE_SOURCE_PERMISSIONS)
install(PROGRAMS ci/action/step DESTINATION ${CMAKE_INSTALL_DATADIR}/keepup/ci)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md SECURITY.md TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The keepup maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Sandbox for coding agents and CI jobs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Runs a command in a container, asks before anything crosses its fence,\nand logs each decision.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "docker.io | docker-ce | podman, bubblewrap, git, openssh-client")
set(CPACK_STRIP_FILES ON)
include(CPack)
