streambox_library(state SOURCES timer_set.cc user_state.cc value_log.cc DEPENDS streambox_window)
streambox_test(state SOURCES state_test.cc DEPENDS streambox_state streambox_test_elements)
