#pragma once

#include "ingress/parser.h"

namespace streambox::ingress {

// Parses a stream of packed rows, end to end, whose lengths may differ.
std::unique_ptr<Parser> make_binary_parser(const IngressSpec& spec, std::string sender);

}  // namespace streambox::ingress
