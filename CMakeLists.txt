cmake_minimum_required(VERSION 3.22)
project(streambox VERSION 0.1.0 LANGUAGES CXX)

option(STREAMBOX_TESTS "Build the native tests" ON)
option(STREAMBOX_BENCHMARKS "Build the native micro-benchmarks" OFF)
option(STREAMBOX_JNI "Build the library that the Java runner loads" ON)
set(STREAMBOX_SANITIZE "" CACHE STRING "Value of -fsanitize, such as address,undefined or thread")

include(native/cmake/toolchain.cmake)
include(native/cmake/targets.cmake)

# Each layer may depend only on those listed before it.
add_subdirectory(native/memory)
add_subdirectory(native/record)
add_subdirectory(native/kpa)
add_subdirectory(native/window)
add_subdirectory(native/progress)
add_subdirectory(native/operators)
add_subdirectory(native/engine)
if(STREAMBOX_JNI)
  add_subdirectory(native/jni)
endif()
