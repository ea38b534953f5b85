# Man pages and shells' completions. Each program prints its own, from the definition of its flags.

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  return()
endif()

set(manuals)
# shapecache_add_manual(TARGET FORMAT FILE DIRECTORY): the directory is below share.
macro(shapecache_add_manual target format file directory)
  add_custom_command(OUTPUT ${generated}/${file}
    COMMAND ${target} --generate ${format} > ${generated}/${file}
    DEPENDS ${target}
    VERBATIM)
  list(APPEND manuals ${generated}/${file})
  install(FILES ${generated}/${file}
    DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/${directory} COMPONENT programs)
endmacro()

foreach(target shapecached shapecache_cli)
  string(REPLACE _cli "" name ${target})
  shapecache_add_manual(${target} man ${name}.1 man/man1)
  shapecache_add_manual(${target} bash ${name} bash-completion/completions)
  shapecache_add_manual(${target} zsh _${name} zsh/vendor-completions)
endforeach()
add_custom_target(shapecache_manuals ALL DEPENDS ${manuals})
