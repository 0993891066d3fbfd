streambox_library(expressions
  SOURCES arithmetic_functions.cc
          binder.cc
          calendar.cc
          cast_functions.cc
          column_cache.cc
          comparison_functions.cc
          conditional_functions.cc
          decimal_functions.cc
          function_table.cc
          letter_case_functions.cc
          like_pattern.cc
          logical_functions.cc
          math_functions.cc
          number_text_functions.cc
          scratch_arena.cc
          selection.cc
          text_functions.cc
          time_functions.cc
          window_functions.cc
  DEPENDS streambox_kpa)

streambox_library(rows
  SOURCES dictionary_groups.cc
          look_up.cc
          materializer.cc
          packed_columns.cc
          packed_input.cc
          partial_aggregate.cc
          row_packer.cc
          row_program.cc
          selectivity.cc
          summary.cc
          text_batch.cc
  DEPENDS streambox_expressions streambox_operators streambox_window)

streambox_test(rows
  SOURCES expressions_test.cc
          model_test.cc
          packed_columns_test.cc
          rows_test.cc
  DEPENDS streambox_rows streambox_test_elements)

streambox_test(partial_aggregate
  SOURCES partial_aggregate_test.cc
  DEPENDS streambox_rows streambox_test_keyed)
