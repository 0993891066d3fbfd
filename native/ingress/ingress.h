#pragma once

#include <memory>
#include <string>

#include "ingress/ingress_spec.h"
#include "ingress/slot_position.h"
#include "log/job_log.h"
#include "source/source.h"

namespace streambox {

// The Source that senders push records to. It listens at an address, gives each sender that
// connects a sender slot, and parses what the sender sends into packed rows. Each sender slot is
// one split, and its position is an encoded SlotPosition.
//
// Senders that connect before start() wait for it. commit() lets senders discard the input that the
// checkpoint covers, and releases the receipts of those that have finished. After begin_drain(),
// the destructor tells each sender how much of its input was taken, and not to connect again.
class Ingress : public Source {
 public:
  // The address that it listens at, with the port that was chosen if the spec asked for port 0.
  virtual std::string address() const = 0;
};

// Begins to listen. Throws std::invalid_argument for a bad spec, and TransportError if it cannot
// listen at the spec's address.
std::unique_ptr<Ingress> open_ingress(
    const IngressSpec& spec, LogSink log = [](LogLevel, const std::string&) {});

}  // namespace streambox
