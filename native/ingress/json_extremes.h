#pragma once

#include <string>
#include <string_view>

namespace streambox::ingress {

// The noncharacter U+FFFF, which stands where a string had half of a surrogate pair.
inline constexpr std::string_view kLoneSurrogateMark = "\xef\xbf\xbf";

// JSON allows numbers of any size and escapes of lone surrogates, but simdjson refuses a whole
// document for either. This puts such numbers in quotes and replaces such escapes with
// kLoneSurrogateMark, so that a record is bad only if a field of the schema uses such a value.
std::string with_extremes_replaced(std::string_view json);

}  // namespace streambox::ingress
