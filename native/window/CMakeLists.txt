streambox_library(window SOURCES window_grid.cc DEPENDS streambox_record)
