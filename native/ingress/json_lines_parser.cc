#include "ingress/json_lines_parser.h"

#include <simdjson.h>

#include "ingress/field_names.h"
#include "ingress/line_parser.h"
#include "ingress/text.h"
#include "ingress/text_values.h"
#include "ingress/times.h"

namespace streambox::ingress {
namespace {

static_assert(BufferedParser::kPaddingBytes >= simdjson::SIMDJSON_PADDING);

// It uses simdjson's DOM, which unlike On-Demand checks the values that are not wanted, and picks
// its instruction set at run time.
class JsonLinesParser final : public LineParser {
 public:
  JsonLinesParser(const IngressSpec& spec, std::string sender)
      : LineParser(spec, std::move(sender)),
        names_(spec.schema),
        values_(spec, builder()),
        claims_(fields().size()) {}

 private:
  using Element = simdjson::dom::element;

  struct Key {
    std::string name;
    std::optional<FieldNames::Match> match;
  };

  size_t parse_record(std::string_view line, std::string_view, bool) override {
    add_row(line, [&] {
      gather(parse_object(line));
      for (size_t field = 0; field < claims_.size(); ++field) put_field(field);
    });
    return line.size();
  }

  simdjson::dom::object parse_object(std::string_view line) {
    const std::string_view text = trimmed(line);
    if (!text.starts_with('{') || !text.ends_with('}')) {
      throw BadRecord(excerpt(text) + " is not one whole JSON object, as each line must be");
    }
    simdjson::dom::object object;
    if (const auto error = json_.parse(text.data(), text.size(), false).get(object)) {
      throw BadRecord(excerpt(text) + " is not valid JSON: " + simdjson::error_message(error));
    }
    return object;
  }

  void gather(simdjson::dom::object object) {
    std::ranges::fill(claims_, Claim<Element>());
    size_t position = 0;
    for (const auto [name, value] : object) {
      if (const auto match = match_key(position++, name)) {
        claims_[match->field].offer(*match, value);
      }
    }
  }

  // Most streams repeat their keys in one order, so the last record's are tried first.
  std::optional<FieldNames::Match> match_key(size_t position, std::string_view name) {
    constexpr size_t kMostRemembered = 256;
    if (position >= kMostRemembered || name.size() > kMostRemembered) return names_.find(name);
    if (position < keys_.size() && keys_[position].name == name) return keys_[position].match;
    if (position >= keys_.size()) keys_.resize(position + 1, {"", names_.find("")});
    keys_[position] = {std::string(name), names_.find(name)};
    return keys_[position].match;
  }

  void put_field(size_t field) {
    const Claim<Element>& claim = claims_[field];
    const Field& described = fields()[field];
    if (claim.is_disputed()) refuse_field(described, "is given twice");
    if (!claim.value()) return builder().put_null(field, "is missing");
    const Element value = *claim.value();
    if (value.is_null()) return builder().put_null(field, "is null");
    if (value.is_string()) return values_.put(field, value.get_string().value_unsafe());
    if (described.is_real() && value.is_number()) {
      return builder().put_real(field, value.get_double().value_unsafe());
    }
    const std::optional<int64_t> word = word_of(value, described);
    if (!word) {
      refuse_field(described, "is " + excerpt(simdjson::minify(value)) + ", which is not " +
                                  expected_json(described));
    }
    builder().put_word(field, *word);
  }

  std::optional<int64_t> word_of(Element value, const Field& field) const {
    if (!field.is_word()) return std::nullopt;
    if (value.is_bool()) {
      if (field.type != FieldType::kBoolean) return std::nullopt;
      return value.get_bool().value_unsafe() ? 1 : 0;
    }
    const bool is_time = field.type == FieldType::kDateTime;
    if (int64_t integer; value.get(integer) == simdjson::SUCCESS) {
      return is_time ? from_epoch(integer, spec().epoch_unit) : integer;
    }
    double real;
    if (value.get(real) != simdjson::SUCCESS) return std::nullopt;
    if (is_time) return from_epoch(real, spec().epoch_unit);
    // From 2^53 on, a double may not be the integer that was written.
    if (real != std::trunc(real) || std::abs(real) >= 0x1p53) return std::nullopt;
    return static_cast<int64_t>(real);
  }

  static const char* expected_json(const Field& field) {
    if (!field.is_word()) return "a string";
    if (field.type == FieldType::kBoolean) return "true or false";
    if (field.type == FieldType::kDateTime) return "a time";
    return field.is_real() ? "a number" : "a 64-bit integer";
  }

  const FieldNames names_;
  TextValues values_;
  simdjson::dom::parser json_;
  std::vector<Claim<Element>> claims_;
  std::vector<Key> keys_;
};

}  // namespace

std::unique_ptr<Parser> make_json_lines_parser(const IngressSpec& spec, std::string sender) {
  return std::make_unique<JsonLinesParser>(spec, std::move(sender));
}

}  // namespace streambox::ingress
