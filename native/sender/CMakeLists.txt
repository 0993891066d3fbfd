streambox_library(sender SOURCES connection.cc pack_row.cc sender.cc
                  DEPENDS streambox_ingress_protocol)
target_include_directories(streambox_sender PUBLIC include)

# The library that users link. It holds all of the above, and exports only streambox::Sender.
add_library(streambox_sender_shared SHARED $<TARGET_OBJECTS:streambox_sender>)
set_target_properties(streambox_sender_shared PROPERTIES OUTPUT_NAME streambox_sender)
target_link_libraries(streambox_sender_shared PRIVATE streambox_ingress_protocol)
target_link_options(streambox_sender_shared PRIVATE -Wl,--exclude-libs,ALL)
# Clang leaves a sanitizer's runtime for the program to supply.
if(NOT STREAMBOX_SANITIZE)
  target_link_options(streambox_sender_shared PRIVATE -Wl,--no-undefined)
endif()

streambox_library(send
  SOURCES command_line.cc deliver.cc generate.cc input.cc replay.cc replay_buffer.cc
  DEPENDS streambox_flags streambox_record streambox_sender)
add_executable(streambox-send main.cc)
target_compile_options(streambox-send PRIVATE ${STREAMBOX_WARNINGS})
target_link_libraries(streambox-send PRIVATE streambox_send)

streambox_test(sender SOURCES command_line_test.cc deliver_test.cc send_test.cc sender_test.cc
               DEPENDS streambox_send streambox_ingress_testing)
