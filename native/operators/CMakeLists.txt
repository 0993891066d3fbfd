streambox_library(operators
  SOURCES aggregate_function.cc closing.cc group_results.cc group_writer.cc grouping.cc
          grouping_policy.cc grouping_snapshot.cc keyed_rows.cc large_groups.cc window_buffer.cc
          side_input_store.cc sorted_runs.cc spilled_run.cc stateful_shard.cc time_sorter.cc
          timeline_shard.cc timer_loops.cc triggered_grouping.cc triggered_grouping_merging.cc
          triggered_window.cc
  DEPENDS streambox_kpa streambox_snapshot streambox_wire)

streambox_test(operators
  SOURCES aggregates_test.cc grouping_test.cc keyed_rows_test.cc many_windows_test.cc
          side_input_store_test.cc spilling_test.cc stateful_shard_test.cc tiered_state_table_test.cc time_sorter_test.cc
          timeline_shard_test.cc timer_loops_test.cc triggered_grouping_test.cc triggered_aggregates_test.cc
          aggregate_function_test.cc
  DEPENDS streambox_operators streambox_test_keyed)
