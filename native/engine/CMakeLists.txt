streambox_library(engine
  SOURCES ack_tracker.cc bundle_slice_store.cc checkpoint_coordinator.cc deferred_records.cc engine.cc
          fragment.cc grouping_node.cc host_calls.cc job_monitor.cc job_state.cc keyed_node.cc
          join_node.cc join_read_order.cc
          memory_governor.cc native_source_node.cc nodes.cc open_source.cc output_router.cc plan.cc
          progress_tracker.cc ready_queue.cc scheduler.cc scheduling_policy.cc source_admission.cc
          splits.cc splittable_node.cc stage_node.cc state_access.cc stateful_node.cc topology.cc
          triggered_node.cc
  DEPENDS streambox_exchange streambox_ingress streambox_join streambox_progress streambox_rows)
target_compile_options(streambox_engine PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wthread-safety>)

# Protobuf stops here: the rest of the engine sees only the structs of plan.h and status.h.
find_package(Protobuf REQUIRED)
set(PLAN_PROTOS aggregate.proto csv.proto expression.proto json.proto plan.proto rows.proto schema.proto
                status.proto)
list(TRANSFORM PLAN_PROTOS PREPEND ${PROJECT_SOURCE_DIR}/proto/)
protobuf_generate_cpp(PLAN_SOURCES PLAN_HEADERS ${PLAN_PROTOS})
add_library(streambox_proto STATIC ${PLAN_SOURCES})
# Generated files repeat private names.
set_target_properties(streambox_proto PROPERTIES UNITY_BUILD OFF)
target_include_directories(streambox_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
# Whatever links this also links a protobuf: the lite one, unless gRPC brings the full one.
target_include_directories(streambox_proto SYSTEM PUBLIC ${Protobuf_INCLUDE_DIRS})

streambox_library(plan_decoder SOURCES aggregate_decoder.cc csv_decoder.cc json_decoder.cc plan_decoder.cc
                                       rows_decoder.cc status_encoder.cc
                  DEPENDS streambox_engine streambox_json streambox_scan)
target_link_libraries(streambox_plan_decoder PRIVATE streambox_proto)

streambox_test(engine
  SOURCES ack_tracker_test.cc back_pressure_test.cc deduplicate_test.cc engine_test.cc
          fragment_test.cc join_test.cc
          fused_tasks_test.cc hybrid_memory_test.cc keyed_test.cc large_state_test.cc
          native_source_test.cc plan_test.cc resumption_test.cc
          scaling_test.cc scan_test.cc scheduling_test.cc simulation_test.cc snapshot_test.cc
          status_test.cc unaligned_test.cc waiting_rows_test.cc whole_bundles_test.cc
  DEPENDS streambox_plan_decoder streambox_proto streambox_sender streambox_simulation
          streambox_test_keyed protobuf::libprotobuf-lite)

streambox_benchmark(scaling SOURCES lock_profile.cc scaling_bench.cc
                    DEPENDS streambox_engine -Wl,--wrap=pthread_mutex_lock,--wrap=pthread_mutex_unlock)
