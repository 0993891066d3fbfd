#include "transport/credit_link.h"

namespace streambox {
namespace {

// Credits go back a quarter of the pool at a time.
constexpr uint16_t kCreditsInPool = 4;

uint16_t ahead_by(uint16_t leader, uint16_t follower) {
  return static_cast<uint16_t>(leader - follower);
}

}  // namespace

CreditLink::CreditLink(const Address& address, size_t slot_bytes, uint16_t slots)
    : Link(address),
      slot_bytes_(slot_bytes),
      slots_(slots),
      pool_(slot_bytes * slots),
      fragments_(slots) {}

bool CreditLink::has_already(Need need) const {
  return need == Need::kNews ? arrived_ != released_ || has_peer_closed_
                             : ahead_by(sent_, credited_) < slots_;
}

bool CreditLink::has(Need need) {
  if (has_already(need)) return true;
  poll();
  return has_already(need);
}

void CreditLink::commit(size_t bytes, bool ends_message) {
  const std::string_view payload(free_slot(), bytes);
  transmit({ends_message ? Notice::Kind::kLastFragment : Notice::Kind::kFragment, sent_++},
           payload);
}

void CreditLink::close() { transmit({Notice::Kind::kClose, sent_}, {}); }

std::optional<Channel::Fragment> CreditLink::peek() {
  if (!has(Need::kNews) || arrived_ == released_) return std::nullopt;
  return fragments_[released_ % slots_];
}

void CreditLink::release() {
  const uint16_t batch = slots_ / kCreditsInPool;
  if (++released_ % batch == 0) transmit({Notice::Kind::kCredit, batch}, {});
}

bool CreditLink::has_ended() {
  return has(Need::kNews) && has_peer_closed_ && arrived_ == released_;
}

void CreditLink::deliver(Notice notice, std::string_view payload) {
  if (is_lost()) return;
  has_heard_ = true;
  if (const std::string fault = fault_in(notice, payload.size()); !fault.empty()) {
    lose("the peer sent " + fault);
  } else if (notice.kind == Notice::Kind::kCredit) {
    credited_ += notice.count;
  } else if (notice.kind == Notice::Kind::kClose) {
    has_peer_closed_ = true;
  } else {
    char* const slot = next_slot();
    if (payload.data() != slot) payload.copy(slot, payload.size());
    fragments_[arrived_ % slots_] = {{slot, payload.size()},
                                     notice.kind == Notice::Kind::kLastFragment};
    ++arrived_;
  }
}

std::string CreditLink::fault_in(Notice notice, size_t payload_bytes) const {
  switch (notice.kind) {
    case Notice::Kind::kCredit:
      return notice.count > ahead_by(sent_, credited_) ? "credit for what it was not sent" : "";
    case Notice::Kind::kFragment:
    case Notice::Kind::kLastFragment:
      if (payload_bytes > slot_bytes_) return "a fragment that is larger than a slot";
      if (ahead_by(arrived_, released_) == slots_) return "a fragment without credit";
      [[fallthrough]];
    case Notice::Kind::kClose:
      if (has_peer_closed_) return "more after it had closed";
      return notice.count != arrived_ ? "fragments of which one was lost or repeated" : "";
    default:
      return "a notice of no known kind";
  }
}

void CreditLink::keep_alive(Channel::Deadline now) {
  if (is_lost()) return;
  if (std::exchange(has_heard_, false)) last_heard_ = now;
  if (now - last_heard_ < kMaxSilence) {
    transmit({Notice::Kind::kCredit, 0}, {});
  } else {
    lose("the peer has said nothing for " + std::to_string(kMaxSilence.count()) + " s");
  }
}

}  // namespace streambox
