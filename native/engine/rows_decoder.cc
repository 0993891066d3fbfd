#include "engine/rows_decoder.h"

#include <climits>

#include "engine/decode_enum.h"
#include "rows.pb.h"

namespace streambox {
namespace {

Schema decode(const proto::RowSchema& message) {
  Schema schema;
  for (const proto::RowSchema::Field& field : message.fields()) {
    schema.fields.push_back({field.name(),
                             decode_enum(field.type(), FieldType::kOpaque, "type of field"),
                             field.nullable()});
  }
  return schema;
}

}  // namespace

IngressSpec decode(const proto::Ingress& message) {
  return {.address = message.address(),
          .schema = decode(message.schema()),
          .senders = message.senders(),
          .timestamp_field = message.timestamp_field(),
          .max_delay = message.has_max_delay() ? std::optional(message.max_delay()) : std::nullopt,
          .epoch_unit = std::chrono::nanoseconds(message.epoch_unit_nanos()),
          .grace_period = std::chrono::milliseconds(message.grace_period()),
          .has_dead_letters = message.has_dead_letters()};
}

IngressSpec decode_ingress(std::string_view bytes) {
  proto::Ingress message;
  if (bytes.size() > INT_MAX ||
      !message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw std::invalid_argument("the bytes are not an Ingress message");
  }
  return decode(message);
}

}  // namespace streambox
