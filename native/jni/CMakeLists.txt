find_path(JNI_INCLUDE_DIR jni.h HINTS ${JAVA_HOME}/include $ENV{JAVA_HOME}/include
          /usr/lib/jvm/default-java/include REQUIRED)
find_package(Protobuf REQUIRED)

add_library(streambox_jni SHARED
  channel_entry_points.cc entry_points.cc feed_entry_points.cc fragment_entry_points.cc session.cc)
target_include_directories(streambox_jni SYSTEM PRIVATE ${JNI_INCLUDE_DIR} ${JNI_INCLUDE_DIR}/linux)
target_compile_options(streambox_jni PRIVATE ${STREAMBOX_WARNINGS})
target_link_libraries(streambox_jni PRIVATE
  streambox_ingress streambox_machine streambox_plan_decoder streambox_transport
  protobuf::libprotobuf-lite)

# The jar carries the libraries that a plain system lacks, and they are unpacked side by side.
set(PACKAGE_DIR ${PROJECT_BINARY_DIR}/jar/io/streambox/native/linux-${CMAKE_SYSTEM_PROCESSOR})
set_target_properties(streambox_jni PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PACKAGE_DIR}
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
# A JVM often runs on an older system than this, and may have loaded that system's C++ library
# already. So our C++ library is linked statically, and its symbols are hidden.
target_link_options(streambox_jni PRIVATE
  -Wl,--no-undefined -static-libstdc++ -Wl,--exclude-libs,libstdc++.a)

find_package(simdjson REQUIRED)
get_target_property(SIMDJSON_LIBRARY simdjson::simdjson LOCATION)
set(CARRIED "")
foreach(library ${Protobuf_LITE_LIBRARY} ${SIMDJSON_LIBRARY})
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE HEADERS)
  # A static library has no SONAME, and is part of ours.
  if(HEADERS MATCHES "SONAME +([^\n]+)")
    configure_file(${library} ${PACKAGE_DIR}/${CMAKE_MATCH_1} COPYONLY)
    string(APPEND CARRIED "${CMAKE_MATCH_1}\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT ${PACKAGE_DIR}/libraries.txt CONTENT "${CARRIED}libstreambox_jni.so\n")
