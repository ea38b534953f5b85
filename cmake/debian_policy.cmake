# CPack runs this on the staged files, to give them the form that Debian's policy asks for.

set(ENV{LC_ALL} C)
string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)

file(GLOB to_compress ${CPACK_TEMPORARY_DIRECTORY}/*/usr/share/man/man1/*.1)
file(GLOB doc_dirs ${CPACK_TEMPORARY_DIRECTORY}/*/usr/share/doc/*)
foreach(dir IN LISTS doc_dirs)
  # Debian has one copy of the licence, which a package must refer to.
  file(COPY_FILE ${CMAKE_CURRENT_LIST_DIR}/../deploy/debian/copyright ${dir}/copyright)
  file(WRITE ${dir}/changelog
    "shapecache (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
    "  * The changes are in the project's git history.\n\n"
    " -- ${CPACK_PACKAGE_CONTACT}  ${now}\n")
  file(CHMOD ${dir}/changelog ${dir}/copyright
    PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  list(APPEND to_compress ${dir}/changelog)
endforeach()
execute_process(COMMAND gzip --best --no-name ${to_compress} COMMAND_ERROR_IS_FATAL ANY)
