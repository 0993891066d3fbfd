#pragma once

#include <string>

#include "ingress/format.h"
#include "record/schema.h"

namespace streambox::ingress {

// Returns a field of each type, and then a nullable field of each type. The first is a DATETIME.
std::vector<Field> fields_of_every_type();

// Returns a stream of random rows. A seed gives the same rows in every format. The protobuf format
// is written by libprotobuf, so that it is independent of the parser.
std::string sample_stream(const Schema& schema, Format format, size_t rows, uint64_t seed);

}  // namespace streambox::ingress
