find_package(Protobuf REQUIRED)
streambox_library(ingress_testing SOURCES samples.cc transcript.cc
                  DEPENDS streambox_ingress protobuf::libprotobuf-lite)
