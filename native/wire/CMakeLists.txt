streambox_library(wire SOURCES shape.cc wire_format.cc DEPENDS streambox_record)
