#include "ingress/field_names.h"

#include "ingress/text.h"

namespace streambox::ingress {

FieldNames::FieldNames(const Schema& schema) {
  for (size_t field = 0; field < schema.fields.size(); ++field) {
    const std::string& name = schema.fields[field].name;
    exact_.emplace(name, field);
    const auto [entry, is_new] = loose_.emplace(loose_name(name), field);
    if (!is_new) entry->second.reset();
  }
}

std::optional<FieldNames::Match> FieldNames::find(std::string_view name) const {
  if (const auto found = exact_.find(std::string(name)); found != exact_.end()) {
    return Match{found->second, true};
  }
  const auto found = loose_.find(loose_name(name));
  if (found == loose_.end() || !found->second) return std::nullopt;
  return Match{*found->second, false};
}

}  // namespace streambox::ingress
