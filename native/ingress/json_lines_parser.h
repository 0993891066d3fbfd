#pragma once

#include "ingress/parser.h"

namespace streambox::ingress {

// Parses text with one JSON object on each line. The object's keys name the fields.
std::unique_ptr<Parser> make_json_lines_parser(const IngressSpec& spec, std::string sender);

}  // namespace streambox::ingress
