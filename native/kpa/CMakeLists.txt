streambox_library(kpa SOURCES grouping.cc maintenance.cc partition.cc ties.cc
                  DEPENDS streambox_record)
