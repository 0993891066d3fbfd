streambox_library(source SOURCES record_sink.cc DEPENDS streambox_record)

# The tests of each implementation list testing/contract.cc among their sources, as this one does.
streambox_test(source SOURCES testing/contract.cc in_memory_source_test.cc DEPENDS streambox_source)
