# ZeroMQ and the verbs libraries are loaded at run time, so the jar works without them.
find_path(ZMQ_INCLUDE_DIR zmq.h REQUIRED)
find_path(RDMACM_INCLUDE_DIR rdma/rdma_cma.h REQUIRED)
streambox_library(transport
  SOURCES address.cc channel.cc credit_link.cc kernel_objects.cc link_channel.cc local_socket.cc
          peer_user.cc rdma.cc rdma_link.cc reactor.cc shm.cc shm_ring.cc tcp.cc tcp_hub.cc transports.cc
          verbs.cc zeromq.cc
  DEPENDS Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(streambox_transport SYSTEM PUBLIC
  ${ZMQ_INCLUDE_DIR} ${RDMACM_INCLUDE_DIR})
streambox_test(transport
  SOURCES address_test.cc contract_test.cc peer_user_test.cc rdma_test.cc shm_test.cc tcp_test.cc
  DEPENDS streambox_transport)
streambox_benchmark(transport SOURCES transport_bench.cc DEPENDS streambox_transport)

if(STREAMBOX_TESTS)
  add_executable(transport_echo_peer echo_peer.cc)
  target_compile_options(transport_echo_peer PRIVATE ${STREAMBOX_WARNINGS})
  target_link_libraries(transport_echo_peer PRIVATE streambox_transport)
  add_dependencies(transport_test transport_echo_peer)
  target_compile_definitions(transport_test PRIVATE
    STREAMBOX_ECHO_PEER="$<TARGET_FILE:transport_echo_peer>")
endif()
