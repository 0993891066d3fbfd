#pragma once

#include "ingress/parser.h"

namespace streambox::ingress {

// CSV and its relatives. The delimiter is found from the header, or else from the first record.
std::unique_ptr<Parser> make_delimited_parser(const IngressSpec& spec, std::string sender,
                                              bool has_header);

}  // namespace streambox::ingress
