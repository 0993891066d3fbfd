# CLI11 is all headers, so programs need no library for it when they run.
find_package(CLI11 REQUIRED)
streambox_library(flags SOURCES flag_parser.cc)
target_link_libraries(streambox_flags PRIVATE CLI11::CLI11)

streambox_test(flags SOURCES flag_parser_test.cc DEPENDS streambox_flags)
