# What CPack makes of the install rules: four Debian packages.

set(CPACK_GENERATOR DEB)
# The project has no address, and Debian's format needs one.
set(CPACK_PACKAGE_CONTACT "The shapecache project <nobody@shapecache.invalid>"
  CACHE STRING "The maintainer of the Debian packages")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_policy.cmake)
set(CPACK_COMPONENTS_ALL library development programs)
set(CPACK_STRIP_FILES ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# Dependencies are read from the binaries, so only the programs' package depends on gRPC.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY >=)

function(shapecache_describe_package component name section description)
  string(TOUPPER CPACK_DEBIAN_${component} prefix)
  set(${prefix}_PACKAGE_NAME ${name} PARENT_SCOPE)
  set(${prefix}_PACKAGE_SECTION ${section} PARENT_SCOPE)
  set(${prefix}_DESCRIPTION ${description} PARENT_SCOPE)
  install(FILES LICENSE RENAME copyright
    DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/${name} COMPONENT ${component})
endfunction()

get_target_property(soversion shapecache_client SOVERSION)
set(library libshapecache${soversion})
shapecache_describe_package(library ${library} libs "The client library.")
shapecache_describe_package(development libshapecache-dev libdevel
  "Headers, the static library, and files for CMake and pkg-config.")
shapecache_describe_package(programs shapecache misc
  "The daemon, its systemd unit and the command-line tool.")
if(TARGET shapecache_nd4j)
  list(APPEND CPACK_COMPONENTS_ALL agent)
  shapecache_describe_package(agent libshapecache-nd4j java
    "A JVM agent that bounds and shares ND4J's TAD packs.")
  set(CPACK_DEBIAN_PROGRAMS_PACKAGE_RECOMMENDS libshapecache-nd4j)
endif()

set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS "${library} (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/deploy/debian/triggers)
set(CPACK_DEBIAN_AGENT_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/deploy/debian/triggers)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_CONTROL_EXTRA
  ${PROJECT_SOURCE_DIR}/deploy/debian/postinst ${PROJECT_SOURCE_DIR}/deploy/debian/prerm
  ${PROJECT_SOURCE_DIR}/deploy/debian/postrm)

include(CPack)
