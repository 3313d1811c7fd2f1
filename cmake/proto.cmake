# Compiles agent/proto/ with protobuf-c: the target `proto`.
find_program(PROTOC_C protoc-c REQUIRED)
file(GLOB proto_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/agent/proto/*.proto)
set(proto_dir ${PROJECT_BINARY_DIR}/generated)

foreach(file ${proto_files})
  string(REPLACE .proto .pb-c stem ${proto_dir}/${file})
  add_custom_command(OUTPUT ${stem}.c ${stem}.h COMMAND ${PROTOC_C} --c_out=${proto_dir} ${file}
                     WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DEPENDS ${PROJECT_SOURCE_DIR}/${file})
  list(APPEND proto_sources ${stem}.c)
endforeach()

add_library(proto STATIC ${proto_sources})
target_compile_options(proto PRIVATE -w)
target_include_directories(proto SYSTEM PUBLIC ${proto_dir})
target_link_libraries(proto PUBLIC PkgConfig::PROTOBUF)
