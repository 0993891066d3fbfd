streambox_library(snapshot SOURCES shared_work.cc frames.cc snapshot.cc DEPENDS streambox_state)

streambox_test(snapshot SOURCES shared_work_test.cc DEPENDS streambox_snapshot)
