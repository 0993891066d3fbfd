streambox_library(rows
  SOURCES columns.cc look_up.cc materializer.cc row_program.cc summary.cc where.cc
  DEPENDS streambox_window)

streambox_test(rows SOURCES rows_test.cc DEPENDS streambox_rows streambox_test_elements)
