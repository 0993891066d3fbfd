set(STREAMBOX_WARNINGS -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                       -Wno-missing-field-initializers -Werror)

# streambox_library(NAME SOURCES ... [DEPENDS ...]) makes the static library streambox_NAME.
function(streambox_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;DEPENDS" ${ARGN})
  add_library(streambox_${name} STATIC ${ARG_SOURCES})
  target_include_directories(streambox_${name} PUBLIC ${PROJECT_SOURCE_DIR}/native)
  target_compile_options(streambox_${name} PRIVATE ${STREAMBOX_WARNINGS})
  target_link_libraries(streambox_${name} PUBLIC ${ARG_DEPENDS})
endfunction()

# streambox_test(NAME SOURCES ... DEPENDS ...) makes the GoogleTest program NAME_test.
function(streambox_test name)
  if(NOT STREAMBOX_TESTS)
    return()
  endif()
  cmake_parse_arguments(ARG "" "" "SOURCES;DEPENDS" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  # Test bodies are slow to optimise and gain nothing from it.
  target_compile_options(${name}_test PRIVATE ${STREAMBOX_WARNINGS} -O0)
  target_link_libraries(${name}_test PRIVATE ${ARG_DEPENDS} GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endfunction()

# streambox_benchmark(NAME SOURCES ... DEPENDS ...) makes the Google Benchmark program NAME_bench.
function(streambox_benchmark name)
  if(NOT STREAMBOX_BENCHMARKS)
    return()
  endif()
  cmake_parse_arguments(ARG "" "" "SOURCES;DEPENDS" ${ARGN})
  add_executable(${name}_bench ${ARG_SOURCES})
  target_compile_options(${name}_bench PRIVATE ${STREAMBOX_WARNINGS})
  target_link_libraries(${name}_bench PRIVATE ${ARG_DEPENDS} benchmark::benchmark)
endfunction()
