streambox_library(operators
  SOURCES aggregate_reducer.cc closing.cc group_reducer.cc grouping.cc grouping_policy.cc pile.cc
          side_input_store.cc sorted_runs.cc
  DEPENDS streambox_kpa streambox_window)

streambox_test(operators SOURCES aggregates_test.cc grouping_test.cc side_input_store_test.cc
               DEPENDS streambox_operators streambox_test_elements)
