streambox_library(spill SOURCES spill_area.cc spill_file.cc spilled_values.cc DEPENDS streambox_record)
target_include_directories(streambox_spill SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
streambox_test(spill SOURCES spill_test.cc DEPENDS streambox_spill)
