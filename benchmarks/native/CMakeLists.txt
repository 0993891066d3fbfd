add_executable(ingress_load ingress_load.cc market_feeds.cc ysb_rows.cc)
target_compile_options(ingress_load PRIVATE ${STREAMBOX_WARNINGS})
target_link_libraries(ingress_load PRIVATE streambox_sender Threads::Threads)
