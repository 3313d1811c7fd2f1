# Compiles the BPF programs and wraps them in a libbpf skeleton: the target `skeleton`.
find_program(BPF_CLANG NAMES clang clang-16 clang-15 clang-14 REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin /sbin REQUIRED)

set(bpf_dir ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${bpf_dir})
file(GLOB bpf_headers ${PROJECT_SOURCE_DIR}/bpf/*.h)
list(TRANSFORM BPF_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE bpf_includes)

add_custom_command(
  OUTPUT ${bpf_dir}/trace.skel.h
  COMMAND ${BPF_CLANG} -target bpf -O2 -g -Wall -Werror -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.
          -fdebug-compilation-dir=. -I${PROJECT_SOURCE_DIR} ${bpf_includes}
          -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
          -c ${PROJECT_SOURCE_DIR}/bpf/trace.bpf.c -o trace.debug.o
  # Linking drops the DWARF and keeps the BTF.
  COMMAND ${BPFTOOL} gen object trace.o trace.debug.o
  COMMAND ${BPFTOOL} gen skeleton trace.o name trace_bpf > trace.skel.h
  WORKING_DIRECTORY ${bpf_dir}
  DEPENDS ${PROJECT_SOURCE_DIR}/bpf/trace.bpf.c ${bpf_headers})
add_custom_target(generate_skeleton DEPENDS ${bpf_dir}/trace.skel.h)

add_library(skeleton INTERFACE)
add_dependencies(skeleton generate_skeleton)
target_include_directories(skeleton SYSTEM INTERFACE ${bpf_dir})
