#pragma once

#include <string>

#include "ingress/format.h"
#include "record/schema.h"

namespace streambox::ingress {

// A field of each type, and then each again as nullable. The first is a DATETIME.
std::vector<Field> fields_of_every_type();

// A seeded stream whose rows are the same in every format. Protobuf is written by libprotobuf.
std::string sample_stream(const Schema& schema, Format format, size_t rows, uint64_t seed);

}  // namespace streambox::ingress
