streambox_library(state
  SOURCES chunk.cc cold_keys.cc cold_run.cc entry_run.cc entry_tree.cc packed_entries.cc
    state_pages.cc timer_set.cc user_state.cc value_log.cc
  DEPENDS streambox_spill streambox_window)
streambox_test(state SOURCES cold_keys_test.cc entry_tree_test.cc state_test.cc
  DEPENDS streambox_state streambox_test_elements)
