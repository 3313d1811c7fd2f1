# The target `version`: the project's number, and the commit if there is one, as in 0.2.0+g1a2b3c4.
# Each build runs this file again as a script, because the commit changes without CMake's knowing.
if(CMAKE_SCRIPT_MODE_FILE)
  if(EXISTS ${source}/.git)
    execute_process(COMMAND git -C ${source} log -1 --abbrev=7 --format=+g%h OUTPUT_VARIABLE commit
                    OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  file(CONFIGURE OUTPUT ${out} CONTENT "const char LIFEBOAT_VERSION[] = \"${number}${commit}\";\n")
  return()
endif()

set(version_source ${PROJECT_BINARY_DIR}/generated/version.c)
add_custom_target(write_version BYPRODUCTS ${version_source}
                  COMMAND ${CMAKE_COMMAND} -Dsource=${PROJECT_SOURCE_DIR} -Dnumber=${PROJECT_VERSION}
                          -Dout=${version_source} -P ${CMAKE_CURRENT_LIST_FILE})
add_library(version STATIC ${version_source})
add_dependencies(version write_version)
