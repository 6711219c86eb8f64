# Stops, unless the variable `found` is true, with the ways to get `what`: the Debian packages in APT, the variable
# ELSEWHERE that points to another copy, and the option NEEDED_BY that does without it.
function(nkjit_require found what)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "ELSEWHERE;NEEDED_BY" APT)
    if(${found})
        return()
    endif()
    list(JOIN arg_APT " " packages)
    set(otherwise "For a copy in another place, pass -D${arg_ELSEWHERE}=...")
    if(arg_NEEDED_BY)
        string(APPEND otherwise "\nTo build without it, pass -D${arg_NEEDED_BY}=OFF")
    endif()
    message(FATAL_ERROR "Could not find ${what}. On Debian, run:\n  sudo apt-get install ${packages}\n${otherwise}")
endfunction()
