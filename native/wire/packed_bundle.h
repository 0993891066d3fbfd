#pragma once

#include <string>
#include <string_view>

#include "record/bundle_slice.h"

// Bundles as they cross a network. They keep the layout of a slab (record/bundle_layout.h), so the
// host reads them in place, with the code that reads any other bundle.
namespace streambox {

// Returns a bundle of only the bundle slice's rows, without the slab's unused bytes. Throws
// std::length_error if that is over kMaxBundleBytes.
std::string pack(const BundleSlice& bundle_slice);

// Copies a packed bundle into a slab. Throws std::invalid_argument if it is malformed.
BundleRef unpack(std::string_view bytes, SlabAllocator& allocator);

}  // namespace streambox
