file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(sim ${sources})
target_link_libraries(sim agent controller)
add_test(NAME sim COMMAND sim 1 2000)
