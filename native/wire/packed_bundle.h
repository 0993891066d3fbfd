#pragma once

#include <string>
#include <string_view>

#include "record/bundle_slice.h"

// Bundles as they cross a network: in the layout of a slab, so the host reads them where they lie.
namespace streambox {

// Only the bundle slice's rows, and none of the slab's unused bytes.
std::string pack(const BundleSlice& bundle_slice);

// Throws std::invalid_argument for a malformed one.
BundleRef unpack(std::string_view bytes, SlabAllocator& allocator);

}  // namespace streambox
