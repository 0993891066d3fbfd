#pragma once

#include "ingress/parser.h"

namespace streambox::ingress {

// Packed rows of any length, end to end.
std::unique_ptr<Parser> make_binary_parser(const IngressSpec& spec, std::string sender);

}  // namespace streambox::ingress
