#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "record/schema.h"

namespace streambox::ingress {

// Reads the numbers of one stream, whose decimal separator may be a point or a comma. Not
// thread-safe.
//
// A number such as 1.234 is ambiguous, since the other convention separates thousands that way.
// Unless the pipeline declares the separator, such a number is read as a fraction only while the
// stream has shown no sign of the other convention. integer() and real() throw BadRecord for a
// number that is in doubt. They throw BadStream if a fraction that they have already returned turns
// out to be in doubt.
class NumberParser {
 public:
  // `declared` is the decimal separator, or 0 if the pipeline names none.
  explicit NumberParser(char declared) : declared_separator_(declared) {}

  // Sets the separator to presume until the stream has shown one. The default is the point.
  void presume(char separator) { presumed_separator_ = separator; }

  // Both return nothing for text that is not a number of that kind. `field` is used only in
  // messages.
  std::optional<int64_t> integer(const Field& field, std::string_view text);
  std::optional<double> real(const Field& field, std::string_view text);

  // Whether the text is a number with either decimal separator.
  static bool is_number(std::string_view text);

 private:
  bool& has_shown(char separator) { return separator == '.' ? has_shown_point_ : has_shown_comma_; }
  // Records that `text` shows `separator` to be the decimal separator. Throws if an earlier
  // ambiguous number was read with the other one.
  void note_separator(char separator, const Field& field, std::string_view text);
  // Accepts the ambiguous number `text` as a fraction. Throws BadRecord if the stream has shown the
  // other separator, or if this one has been neither shown nor presumed.
  void take_as_fraction(char separator, const Field& field, std::string_view text);

  char declared_separator_;
  char presumed_separator_ = '.';
  // Whether each separator has been seen in a number that is not ambiguous.
  bool has_shown_point_ = false;
  bool has_shown_comma_ = false;
  // The first ambiguous number that was taken as a fraction, and its separator.
  std::string fraction_;
  char fraction_separator_ = 0;
};

}  // namespace streambox::ingress
