# Only in the build that tests/fuzz/run sets up, because libFuzzer needs clang.
if(LIFEBOAT_FUZZ)
  add_executable(fuzz fuzz.c objects.c stream.c)
  target_link_libraries(fuzz cli)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer -Wl,--wrap=kube_stream,--wrap=kube_cancel)
endif()
