streambox_library(state SOURCES timer_set.cc user_state.cc value_log.cc DEPENDS streambox_window)
