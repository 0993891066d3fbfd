#pragma once

#include "ingress/parser.h"

namespace streambox::ingress {

// Parses CSV and similar text. The delimiter is detected from the header, or else from the first
// record.
std::unique_ptr<Parser> make_delimited_parser(const IngressSpec& spec, std::string sender,
                                              bool has_header);

}  // namespace streambox::ingress
