#pragma once

#include "ingress/parser.h"

namespace streambox::ingress {

// Packed rows that are all of one length. Those that lie whole and aligned in what is fed are
// checked and given where they lie.
std::unique_ptr<Parser> make_fixed_width_parser(const IngressSpec& spec, std::string sender);

}  // namespace streambox::ingress
