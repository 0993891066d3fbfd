#pragma once

#include "ingress/parser.h"

namespace streambox::ingress {

// One JSON object a line, whose keys name the fields.
std::unique_ptr<Parser> make_json_lines_parser(const IngressSpec& spec, std::string sender);

}  // namespace streambox::ingress
