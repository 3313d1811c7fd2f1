add_executable(bench_floor EXCLUDE_FROM_ALL floor.c)
target_link_libraries(bench_floor common PkgConfig::BPF)
target_link_options(bench_floor PRIVATE -Wl,--no-as-needed)

add_executable(bench_probes EXCLUDE_FROM_ALL probes.c)
target_link_libraries(bench_probes agent)
