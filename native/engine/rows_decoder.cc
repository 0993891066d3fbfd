// Turns the messages of proto/rows.proto, which documents their fields, into plain values.
// decode_enum(value, last, what) casts an enumeration, and throws if `value` is beyond `last`.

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

// A column's part says which row it reads: 0 is the value, 1 is the key, and each look-up adds the
// row that it matched.
ColumnSpec decode(const proto::RowColumn& message) {
  return {message.part(), message.field(),
          decode_enum(message.conversion(), ColumnSpec::Conversion::kClampToInt32, "conversion"),
          message.constant()};
}

std::vector<ColumnSpec> decode(
    const google::protobuf::RepeatedPtrField<proto::RowColumn>& columns) {
  std::vector<ColumnSpec> specs;
  for (const proto::RowColumn& column : columns) specs.push_back(decode(column));
  return specs;
}

WhereSpec decode(const proto::RowTest& message) {
  return {decode(message.column()), decode_enum(message.kind(), WhereSpec::Test::kNotNull, "test"),
          message.operand()};
}

LookUpSpec decode(const proto::RowLookUp& message) {
  LookUpSpec spec{decode(message.key()), decode(message.schema())};
  for (const proto::RowLookUp::Entry& entry : message.entries()) {
    spec.entries.push_back({entry.key(), entry.row()});
  }
  if (message.has_unmatched()) spec.unmatched = message.unmatched();
  return spec;
}

// A summary reduces a group of rows to some measures. Each is a percentile of one field, or else
// the count of its distinct values.
SummarySpec decode(const proto::RowSummary& message) {
  SummarySpec spec{decode(message.values())};
  for (const proto::RowSummary::Measure& measure : message.measures()) {
    spec.measures.push_back({measure.field()});
    if (measure.has_percentile()) spec.measures.back().percentile = measure.percentile();
  }
  return spec;
}

}  // namespace

WindowAssigner decode(const proto::AssignerSpec& message) {
  return {message.size(), message.period(), message.offset()};
}

BranchSpec decode(const proto::RowBranch& message) {
  BranchSpec spec{
      .port = message.port(),
      .windows = {decode_enum(message.windows(), WindowingSpec::Kind::kSessions, "windows")},
      .key = decode(message.key()),
      .value = decode(message.value())};
  if (message.has_assigner()) spec.windows.assigner = decode(message.assigner());
  for (const proto::RowBranch::Step& step : message.steps()) {
    if (step.has_test()) {
      spec.operators.emplace_back(decode(step.test()));
    } else {
      spec.operators.emplace_back(decode(step.look_up()));
    }
  }
  return spec;
}

RowPlan decode(const proto::RowPlan& message) {
  RowPlan plan{decode(message.values()), decode(message.keys())};
  if (message.has_summary()) plan.summary = decode(message.summary());
  for (const proto::RowBranch& branch : message.branches()) plan.branches.push_back(decode(branch));
  return plan;
}

// Decodes the settings of a source that senders push records to. `epoch_unit` is the unit of Unix
// times, and the users in `allows_other_users` are this machine's other accounts.
IngressSpec decode(const proto::Ingress& message) {
  IngressSpec spec{
      .address = message.address(),
      .schema = decode(message.schema()),
      .senders = message.senders(),
      .timestamp_field = message.timestamp_field(),
      .max_delay = message.has_max_delay() ? std::optional(message.max_delay()) : std::nullopt,
      .epoch_unit = std::chrono::nanoseconds(message.epoch_unit_nanos()),
      .grace_period = std::chrono::milliseconds(message.grace_period()),
      .has_dead_letters = message.has_dead_letters(),
      .epoch_unit_is_assumed = message.epoch_unit_is_assumed(),
      .allows_other_users = message.allows_other_users()};
  if (message.decimal_separator() == proto::Ingress::POINT) spec.decimal_separator = '.';
  if (message.decimal_separator() == proto::Ingress::COMMA) spec.decimal_separator = ',';
  spec.optional_fields.assign(message.optional_fields().begin(), message.optional_fields().end());
  for (const proto::Ingress::ProtobufField& field : message.protobuf_fields()) {
    spec.protobuf_encodings[field.field()] =
        decode_enum(field.encoding(), IngressSpec::IntegerEncoding::kUnsigned, "integer encoding");
  }
  return spec;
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
