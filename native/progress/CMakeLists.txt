streambox_library(progress SOURCES watermark_graph.cc DEPENDS streambox_record)
streambox_test(progress SOURCES progress_test.cc DEPENDS streambox_progress)
