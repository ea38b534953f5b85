# Install rules and packages. An installed tree can be moved: no file names its prefix.

option(SHAPECACHE_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})
if(NOT SHAPECACHE_INSTALL)
  return()
endif()

include(CMakePackageConfigHelpers)

set(generated ${PROJECT_BINARY_DIR}/install)
set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/shapecache)

# Four components, each one Debian package: library, development, agent and programs.
install(TARGETS shapecache_client shapecache_client_static
  EXPORT shapecache-targets
  LIBRARY COMPONENT library NAMELINK_COMPONENT development
  ARCHIVE COMPONENT development)
install(DIRECTORY core/include/ client/include/ TYPE INCLUDE COMPONENT development)
install(EXPORT shapecache-targets
  NAMESPACE shapecache:: DESTINATION ${cmake_dir} COMPONENT development)

write_basic_package_version_file(${generated}/shapecache-config-version.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES cmake/shapecache-config.cmake ${generated}/shapecache-config-version.cmake
  DESTINATION ${cmake_dir} COMPONENT development)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR} OUTPUT_VARIABLE libdir_to_includedir)
configure_file(cmake/shapecache.pc.in ${generated}/shapecache.pc @ONLY)
install(FILES ${generated}/shapecache.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

if(TARGET shapecache_nd4j)
  install(TARGETS shapecache_nd4j LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT agent)
endif()

if(SHAPECACHE_BUILD_PROGRAMS)
  install(TARGETS shapecached shapecache_cli COMPONENT programs)
  install(FILES deploy/systemd/shapecache.service DESTINATION lib/systemd/system COMPONENT programs)
  include(cmake/manuals.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/packages.cmake)
  endif()
endif()
