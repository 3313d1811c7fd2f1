file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(sim ${sources})
target_link_libraries(sim agent controller)
add_test(NAME sim_short COMMAND sim 1 100)
add_test(NAME sim COMMAND sim 101 400)
set_tests_properties(sim PROPERTIES LABELS long)
add_test(NAME sim_replacement_lost COMMAND sim 48142) # one that is lost before it is Ready goes before its siblings

# Fencing has a world of its own, which the unit tests share. It has the same main().
add_executable(fence_sim main.c engine.c fencing/scenario.c ../unit/fence_rig.c ../unit/support.c)
target_link_libraries(fence_sim controller PkgConfig::CMOCKA)
add_test(NAME fence_sim COMMAND fence_sim 1 200)
add_test(NAME fence_sim_late_off COMMAND fence_sim 7146) # an "off" that is held up on its way
