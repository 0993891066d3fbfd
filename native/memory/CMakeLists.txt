streambox_library(memory SOURCES memory_tier.cc pool.cc slab_allocator.cc DEPENDS Threads::Threads)
streambox_test(memory SOURCES pool_test.cc slab_allocator_test.cc DEPENDS streambox_memory)
