# The protocol is a library of its own, because it is all that a sender needs of this folder.
streambox_library(ingress_protocol SOURCES protocol.cc DEPENDS streambox_transport)

find_package(simdjson REQUIRED)
# Only the date library's header is used, so programs need no library for it when they run.
find_path(DATE_INCLUDE_DIR date/date.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
streambox_library(ingress
  SOURCES acceptor.cc binary_parser.cc buffered_parser.cc cells.cc date_parser.cc
          delimited_parser.cc field_names.cc field_rules.cc fixed_width_parser.cc header.cc
          ingress.cc json_extremes.cc json_lines_parser.cc line_parser.cc number_parser.cc parser.cc
          protobuf_parser.cc replay_check.cc replay_filter.cc row_builder.cc sender_slot.cc
          slot_position.cc text.cc text_values.cc times.cc
  DEPENDS streambox_ingress_protocol streambox_source)
target_include_directories(streambox_ingress SYSTEM PRIVATE ${DATE_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(streambox_ingress PRIVATE simdjson::simdjson)

if(STREAMBOX_TESTS OR STREAMBOX_BENCHMARKS OR STREAMBOX_FUZZERS)
  add_subdirectory(testing)
endif()

streambox_test(ingress
  SOURCES binary_parser_test.cc delimited_parser_test.cc ingress_test.cc json_lines_parser_test.cc
          parser_test.cc protobuf_parser_test.cc source_contract_test.cc times_test.cc
          ../source/testing/contract.cc
  DEPENDS streambox_ingress_testing)
streambox_benchmark(parser SOURCES parser_bench.cc DEPENDS streambox_ingress_testing)
