streambox_library(memory
  SOURCES carver.cc demand_balance.cc memory_tier.cc pool.cc shelf.cc slab_allocator.cc
  DEPENDS Threads::Threads)
streambox_test(memory
  SOURCES carver_test.cc demand_balance_test.cc placement_test.cc pool_test.cc
          slab_allocator_test.cc
  DEPENDS streambox_memory)
