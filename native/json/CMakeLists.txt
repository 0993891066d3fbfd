find_package(simdjson REQUIRED)
streambox_library(json
  SOURCES iso_times.cc json_batch.cc json_converter.cc json_input.cc json_schema.cc
          speculative_parser.cc
  DEPENDS streambox_rows)
target_link_libraries(streambox_json PRIVATE simdjson::simdjson)
# Its loops would use up GCC's limit on inlining in one file, and leave JsonConverter slower.
set_source_files_properties(speculative_parser.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

streambox_test(json SOURCES json_input_test.cc DEPENDS streambox_json streambox_test_elements
               simdjson::simdjson)
