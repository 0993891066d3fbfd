streambox_library(cli SOURCES command.cc doctor.cc jobs.cc system_info.cc
                  DEPENDS streambox_flags streambox_kpa streambox_machine)
streambox_test(cli SOURCES command_test.cc doctor_test.cc DEPENDS streambox_cli)

add_executable(streambox main.cc)
target_compile_options(streambox PRIVATE ${STREAMBOX_WARNINGS})
target_compile_definitions(streambox PRIVATE STREAMBOX_RELEASE="${PROJECT_VERSION}")
target_link_libraries(streambox PRIVATE streambox_cli)
