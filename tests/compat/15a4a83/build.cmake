# For tests/cluster/build-release. Compiling four files at a time halves the cost. These files share private names with others.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 4)
set_source_files_properties(
  agent/core/teardown.c agent/reporter.c cli/audit/document.c cli/nodes.c controller/survey/core/surveyor.c
  controller/survey/core/volumes.c controller/traffic/core/diversion.c controller/traffic/diverter.c
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
