set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Each target is compiled as one file, because most of a build's time would otherwise go on parsing
# the same headers.
option(CMAKE_UNITY_BUILD "Compile each target as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# The archive carries its programs' libraries there. An old-style path serves those libraries too.
set(CMAKE_BUILD_RPATH $ORIGIN/../native)
add_link_options(-Wl,--disable-new-dtags)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

if(STREAMBOX_SANITIZE)
  add_compile_options(-fsanitize=${STREAMBOX_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${STREAMBOX_SANITIZE})
endif()

find_package(Threads REQUIRED)
if(STREAMBOX_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
endif()
if(STREAMBOX_BENCHMARKS)
  find_package(benchmark REQUIRED)
endif()
