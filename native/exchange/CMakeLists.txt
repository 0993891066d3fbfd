streambox_library(exchange SOURCES grouped_snapshot.cc partitioner.cc exchange_buffer.cc
                  DEPENDS streambox_operators)
streambox_test(exchange SOURCES exchange_test.cc DEPENDS streambox_exchange streambox_test_elements)
