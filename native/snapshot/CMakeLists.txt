streambox_library(snapshot SOURCES frames.cc snapshot.cc DEPENDS streambox_state)
