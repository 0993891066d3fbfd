streambox_library(memory
  SOURCES demand_balance.cc huge_page_arena.cc memory_tier.cc pool.cc size_class_pool.cc
          slab_allocator.cc
  DEPENDS Threads::Threads)
streambox_test(memory
  SOURCES demand_balance_test.cc huge_page_arena_test.cc placement_test.cc pool_test.cc
          slab_allocator_test.cc
  DEPENDS streambox_memory)
