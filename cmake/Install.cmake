# Installs the headers, a CMake package and pkg-config files, all of which may be moved afterwards.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_DATADIR}/cmake/quoin")
install(DIRECTORY include/quoin DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}" PATTERN .clang-tidy EXCLUDE)
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(TARGETS quoin EXPORT quoin INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT quoin NAMESPACE quoin:: FILE quoinTargets.cmake DESTINATION "${package_folder}")

# Every release keeps what earlier ones offered.
write_basic_package_version_file(quoinConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
file(RELATIVE_PATH headers_from_package "${CMAKE_INSTALL_FULL_DATADIR}/cmake/quoin" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/quoinConfig.cmake.in quoinConfig.cmake @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/quoinConfig.cmake" "${PROJECT_BINARY_DIR}/quoinConfigVersion.cmake"
  cmake/Compiled.cmake DESTINATION "${package_folder}")

file(RELATIVE_PATH headers_from_pc "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
foreach(name quoin quoin-opencl)
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${name}.pc" DESTINATION "${CMAKE_INSTALL_DATADIR}/pkgconfig")
endforeach()

if(quoin_is_top_level)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME quoin-${PROJECT_VERSION})
  include(CPack)
endif()
