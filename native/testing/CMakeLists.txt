streambox_library(test_elements SOURCES elements.cc pages.cc DEPENDS streambox_record)
streambox_library(test_keyed SOURCES keyed.cc DEPENDS streambox_operators streambox_test_elements)
streambox_library(simulation
  SOURCES hosted_job.cc model.cc ports.cc random_scenario.cc scenario.cc simulator.cc
          snapshot_store.cc threads.cc
  DEPENDS streambox_engine streambox_test_elements)
# As for test bodies, more optimisation costs more time than it saves.
target_compile_options(streambox_simulation PRIVATE -O1)
# At that level GCC wrongly finds an uninitialised vector inside an empty optional<AggregateSpec>.
# Clang has no such warning, and clang-tidy is given GCC's flags.
target_compile_options(streambox_simulation PRIVATE -Wno-unknown-warning-option -Wno-maybe-uninitialized)
target_compile_options(streambox_test_keyed PRIVATE -O1)
