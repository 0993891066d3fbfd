streambox_library(window SOURCES panes.cc trigger.cc window_assigner.cc DEPENDS streambox_record)
streambox_test(window SOURCES panes_test.cc window_test.cc
               DEPENDS streambox_window streambox_test_elements)
