#include "source/record_sink.h"

#include "record/byte_io.h"

namespace streambox {

std::string dead_letter(std::string_view record, std::string_view reason, std::string_view origin) {
  std::string row;
  for (const std::string_view field : {record, reason, origin}) put_varint_sized(row, field);
  return row;
}

}  // namespace streambox
