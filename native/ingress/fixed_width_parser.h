#pragma once

#include "ingress/parser.h"

namespace streambox::ingress {

// Parses packed rows that all have the same length. Rows that are complete and aligned in the bytes
// that are fed are checked and passed to the sink without a copy.
std::unique_ptr<Parser> make_fixed_width_parser(const IngressSpec& spec, std::string sender);

}  // namespace streambox::ingress
