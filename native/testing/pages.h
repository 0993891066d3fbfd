#pragma once

#include <string>
#include <string_view>

#include "record/bundle_slice.h"

namespace streambox {

// All the pages, joined.
PagedValues::Page read_all(const PagedValues& values);

// Takes `count` values end to end, each empty or starting with its own length in a byte, and
// returns a string that is the same for every order of them. Throws std::runtime_error if they are
// garbled.
std::string canonical_group(size_t count, std::string_view values);

}  // namespace streambox
