# Checks that LIBRARY exports exactly the functions that the headers in HEADERS declare, and links no LLVM.

execute_process(COMMAND ${NM} --dynamic --defined-only ${LIBRARY} OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^ \n]+\n" exported "${table}")
list(TRANSFORM exported STRIP)

set(declared "")
file(GLOB headers ${HEADERS}/*.h)
foreach(header IN LISTS headers)
    file(READ ${header} text)
    string(REGEX MATCHALL "\n(nk_[a-z0-9]+_t |char const \\*)nk_[a-z0-9_]+\\(" declarations "${text}")
    list(TRANSFORM declarations REPLACE ".*[ *](nk_[a-z0-9_]+)\\($" "\\1")
    list(APPEND declared ${declarations})
endforeach()

set(undeclared ${exported})
set(undefined ${declared})
list(REMOVE_ITEM undeclared ${declared})
list(REMOVE_ITEM undefined ${exported})
if(undeclared OR undefined OR NOT declared)
    message(FATAL_ERROR "Exported but not declared: ${undeclared}\nDeclared but not exported: ${undefined}")
endif()

execute_process(COMMAND ${READELF} --dynamic ${LIBRARY} OUTPUT_VARIABLE section COMMAND_ERROR_IS_FATAL ANY)
if(section MATCHES "NEEDED[^\n]*(LLVM|MLIR|compiler)" OR NOT section MATCHES "NODELETE")
    message(FATAL_ERROR "The library must link no compiler, and must not be unloadable:\n${section}")
endif()
