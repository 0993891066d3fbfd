# hwloc and memkind are loaded at run time, so the jar works without them.
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
streambox_library(machine
  SOURCES bandwidth_counters.cc hbm_tier.cc memkind_nodes.cc memory_survey.cc this_machine.cc
  DEPENDS streambox_memory ${CMAKE_DL_LIBS})
target_include_directories(streambox_machine SYSTEM PRIVATE ${HWLOC_INCLUDE_DIR})
streambox_test(machine SOURCES machine_test.cc DEPENDS streambox_machine hwloc)
