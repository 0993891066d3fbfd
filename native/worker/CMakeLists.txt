find_package(PkgConfig REQUIRED)
find_package(Protobuf REQUIRED)
find_package(TBB REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

add_custom_command(
  OUTPUT worker.pb.cc worker.pb.h worker.grpc.pb.cc worker.grpc.pb.h
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto --cpp_out=. --grpc_out=.
          --experimental_allow_proto3_optional --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN}
          ${PROJECT_SOURCE_DIR}/proto/worker.proto
  DEPENDS ${PROJECT_SOURCE_DIR}/proto/worker.proto)
add_custom_target(streambox_worker_headers DEPENDS worker.pb.h worker.grpc.pb.h)
add_library(streambox_worker_proto STATIC worker.pb.cc worker.grpc.pb.cc)
add_dependencies(streambox_worker_proto streambox_worker_headers)
target_include_directories(streambox_worker_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(streambox_worker_proto PUBLIC PkgConfig::GRPC protobuf::libprotobuf)

streambox_library(worker
  SOURCES numa_thread_pools.cc calls.cc cpu_layout.cc data_channel_acceptor.cc job.cc settings.cc
  DEPENDS streambox_flags streambox_machine streambox_plan_decoder streambox_transport
          streambox_worker_proto TBB::tbb PkgConfig::HWLOC)

add_executable(streambox-worker job_connection.cc main.cc service.cc)
target_compile_options(streambox-worker PRIVATE ${STREAMBOX_WARNINGS})
# With a sanitizer, GCC wrongly finds uninitialised values inside <regex>.
if(STREAMBOX_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(streambox-worker PRIVATE -Wno-maybe-uninitialized)
endif()
target_compile_definitions(streambox-worker PRIVATE STREAMBOX_RELEASE="${PROJECT_VERSION}")
target_link_libraries(streambox-worker PRIVATE streambox_worker)

streambox_test(worker SOURCES data_channel_acceptor_test.cc job_test.cc machine_test.cc settings_test.cc
  DEPENDS streambox_worker streambox_proto streambox_test_elements)
