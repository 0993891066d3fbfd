// Turns the messages of proto/rows.proto, which documents their fields, into plain values.
// decode_enum(value, last, what) casts an enumeration, and throws if `value` is beyond `last`.

#include "engine/rows_decoder.h"

#include <climits>

#include "engine/aggregate_decoder.h"
#include "engine/csv_decoder.h"
#include "engine/decode_enum.h"
#include "engine/json_decoder.h"
#include "rows.pb.h"
#include "rows/summary.h"
#include "scan/parquet_input.h"

namespace streambox {
namespace {

// The overloads below would otherwise hide those of the header.
using streambox::decode;

FieldType decode(proto::RowSchema::Type type) {
  return decode_enum(type, FieldType::kTime, "type of field");
}

Expression::Literal decode(const proto::Expression::Literal& message) {
  if (message.has_integer()) return message.integer();
  if (message.has_real()) return message.real();
  if (message.has_text()) return message.text();
  return {};
}

std::vector<Expression> decode(
    const google::protobuf::RepeatedPtrField<proto::Expression>& messages) {
  std::vector<Expression> expressions;
  for (const proto::Expression& message : messages) {
    expressions.push_back(decode(message));
  }
  return expressions;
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

StepSpec decode(const proto::RowBranch::Step& message) {
  switch (message.kind_case()) {
    case proto::RowBranch::Step::kFilter:
      return {FilterSpec{decode(message.filter())}, message.name()};
    case proto::RowBranch::Step::kLookUp:
      return {decode(message.look_up()), message.name()};
    case proto::RowBranch::Step::kCompute:
      return {ComputeSpec{decode(message.compute())}, message.name()};
    case proto::RowBranch::Step::kSetTimestamp:
      return {SetTimestampSpec{decode(message.set_timestamp())}, message.name()};
    default:
      throw std::invalid_argument("a step of a row plan is of no known kind");
  }
}

}  // namespace

Schema decode(const proto::RowSchema& message) {
  Schema schema;
  for (const proto::RowSchema::Field& field : message.fields()) {
    schema.fields.push_back({field.name(), decode(field.type()), field.nullable()});
  }
  return schema;
}

// Protobuf's parser limits how deeply messages nest, and so how deeply this recurses. An unknown
// function is refused later, when the expression is checked.
Expression decode(const proto::Expression& message) {
  Expression expression{decode(message.type()), message.nullable()};
  if (message.has_column()) {
    expression.kind = Expression::ColumnRef{message.column()};
  } else if (message.has_literal()) {
    expression.kind = decode(message.literal());
  } else if (message.has_call()) {
    expression.kind = Expression::Call{static_cast<Function>(message.call().function()),
                                       decode(message.call().arguments())};
  } else {
    throw std::invalid_argument("an expression is of no known kind");
  }
  return expression;
}

WindowAssigner decode(const proto::AssignerSpec& message) {
  return {message.size(), message.period(), message.offset()};
}

BranchSpec decode(const proto::RowBranch& message) {
  BranchSpec spec{
      .port = message.port(),
      .windows = {decode_enum(message.windows(), WindowingSpec::Kind::kSessions, "windows")},
      .key = decode(message.key()),
      .value = decode(message.value()),
      .consumer = message.consumer()};
  if (message.has_assigner()) spec.windows.assigner = decode(message.assigner());
  if (message.has_partial_aggregate()) {
    const proto::PartialAggregate& partial = message.partial_aggregate();
    spec.partial_aggregate = {.aggregates = decode(partial.aggregates())};
    if (partial.has_assigner()) spec.partial_aggregate->assigner = decode(partial.assigner());
  }
  for (const proto::RowBranch::Step& step : message.steps()) spec.steps.push_back(decode(step));
  return spec;
}

RowPlan decode(const proto::RowPlan& message) {
  RowPlan plan{decode(message.values()), decode(message.keys())};
  if (message.has_summary()) plan.input = input_factory<SummaryInput>(decode(message.summary()));
  if (message.has_json()) plan.input = input_factory<JsonInput>(decode(message.json()));
  if (message.has_csv()) plan.input = input_factory<CsvInput>(decode(message.csv()));
  if (message.has_parquet()) {
    plan.is_scan = true;
    plan.opens_files = message.parquet().opens_files();
    plan.input = input_factory<ParquetInput>(ParquetSpec{plan.opens_files});
  }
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
