# For the slim build: what the archives need in turn, and the static plugin for kubectl.
pkg_check_modules(SSL REQUIRED IMPORTED_TARGET libssl)
pkg_check_modules(HTTP2 REQUIRED IMPORTED_TARGET libnghttp2)
find_library(ELF_LIBRARY elf REQUIRED)
target_link_libraries(PkgConfig::CURL INTERFACE PkgConfig::HTTP2 PkgConfig::SSL PkgConfig::CRYPTO)
target_link_libraries(PkgConfig::BPF INTERFACE ${ELF_LIBRARY} PkgConfig::ZLIB)
target_link_libraries(common PUBLIC m)
target_link_options(lifeboat PRIVATE -Wl,-T,${PROJECT_SOURCE_DIR}/packaging/slim/own-code.ld)
set_property(TARGET lifeboat PROPERTY LINK_DEPENDS ${PROJECT_SOURCE_DIR}/packaging/slim/own-code.ld)

# It names each archive, because the targets would bring in libsystemd, which has none.
add_executable(kubectl-lifeboat cli/main.c packaging/plugin/commands.c)
target_include_directories(kubectl-lifeboat SYSTEM PRIVATE ${CJSON_INCLUDE_DIRS})
add_dependencies(kubectl-lifeboat cli)
target_link_libraries(kubectl-lifeboat -static-pie $<TARGET_FILE:cli> $<TARGET_FILE:agent> $<TARGET_FILE:controller>
                      $<TARGET_FILE:common> version PkgConfig::CJSON PkgConfig::CURL PkgConfig::YAML PkgConfig::ZLIB
                      ${EV_LIBRARY} m)
