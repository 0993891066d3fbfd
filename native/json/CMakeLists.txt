find_package(simdjson REQUIRED)
streambox_library(json
  SOURCES iso_times.cc json_batch.cc json_converter.cc json_input.cc json_schema.cc
          speculative_parser.cc
  DEPENDS streambox_rows)
target_link_libraries(streambox_json PRIVATE simdjson::simdjson)

streambox_test(json SOURCES json_input_test.cc DEPENDS streambox_json streambox_test_elements
               simdjson::simdjson)
