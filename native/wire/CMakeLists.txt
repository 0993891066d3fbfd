streambox_library(wire SOURCES shape.cc wire_format.cc DEPENDS streambox_record)
streambox_test(wire SOURCES wire_format_test.cc DEPENDS streambox_wire streambox_test_elements)
