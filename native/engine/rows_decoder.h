#pragma once

#include "ingress/ingress_spec.h"

namespace streambox {

namespace proto {
class Ingress;
}  // namespace proto

// The messages of proto/rows.proto as plain values. These throw std::invalid_argument.
IngressSpec decode(const proto::Ingress& message);

// From a serialised proto::Ingress.
IngressSpec decode_ingress(std::string_view bytes);

}  // namespace streambox
