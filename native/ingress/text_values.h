#pragma once

#include <optional>

#include "ingress/row_builder.h"

namespace streambox::ingress {

// Reads the values of one stream from the ways that people and programs spell them. It borrows the
// spec and the builder.
class TextValues {
 public:
  TextValues(const IngressSpec& spec, RowBuilder& builder) : spec_(spec), builder_(builder) {}

  // Reads 1,234 as a fraction, unless the stream has shown that its decimal mark is a point.
  void expect_decimal_commas() { expects_commas_ = true; }

  // Throws BadRecord.
  void put(size_t field, std::string_view text);

 private:
  bool put_word(size_t field, std::string_view text);
  std::optional<int64_t> integer(std::string_view text) const;
  std::optional<double> real(std::string_view text);
  std::optional<Timestamp> time(std::string_view text);

  const IngressSpec& spec_;
  RowBuilder& builder_;
  bool expects_commas_ = false;
  // The last one seen that could not have been a thousands separator, or 0.
  char decimal_mark_ = 0;
  std::string scratch_;
};

}  // namespace streambox::ingress
