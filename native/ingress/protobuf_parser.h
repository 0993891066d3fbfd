#pragma once

#include "ingress/parser.h"

namespace streambox::ingress {

// Protobuf messages, each after its length as a varint. Field number N is the schema's Nth.
std::unique_ptr<Parser> make_protobuf_parser(const IngressSpec& spec, std::string sender);

}  // namespace streambox::ingress
