# cpack reads this once for each format that it makes.

if(NOT CPACK_GENERATOR STREQUAL DEB)
    # The archives all unpack into one folder, which is then a prefix.
    set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
elseif(NOT CPACK_PACKAGE_CONTACT AND NOT CPACK_DEBIAN_PACKAGE_MAINTAINER)
    # A Debian package must name a maintainer, and that is whoever makes it.
    foreach(field name email)
        execute_process(COMMAND git config user.${field} OUTPUT_VARIABLE ${field} OUTPUT_STRIP_TRAILING_WHITESPACE)
    endforeach()
    if("${name}" STREQUAL "" OR "${email}" STREQUAL "")
        message(FATAL_ERROR "A Debian package needs a maintainer. Set git's user.name and user.email, or give cpack\n"
                            "  -D CPACK_PACKAGE_CONTACT='NAME <EMAIL>'")
    endif()
    set(CPACK_PACKAGE_CONTACT "${name} <${email}>")
endif()
