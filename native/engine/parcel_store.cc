#include "engine/parcel_store.h"

#include "spill/spilled_values.h"

namespace streambox {
namespace {

bool holds_pages_in_memory(const Parcel& parcel) {
  return parcel.paged && dynamic_cast<const SpilledValues*>(parcel.paged.get()) == nullptr;
}

// The size of a paged group is not known, but it is too large to pack.
size_t bytes_held_by(const Parcel& parcel) {
  return parcel.bundle->bytes().size() +
         (holds_pages_in_memory(parcel) ? kLargestPackedGroupBytes : 0);
}

Parcel rows_of(Parcel parcel, size_t first, size_t count) {
  parcel.rows = parcel.rows.subspan(first, count);
  return parcel;
}

}  // namespace

struct ParcelStore::Slot {
  Slot(std::atomic<size_t>& store_bytes, Parcel rows)
      : held_bytes(store_bytes),
        bytes(bytes_held_by(rows)),
        row_count(rows.rows.size()),
        is_paged(rows.paged != nullptr),
        parcel(std::move(rows)) {
    held_bytes += bytes;
  }
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;
  ~Slot() { held_bytes -= parcel ? bytes : 0; }

  std::atomic<size_t>& held_bytes;
  const size_t bytes;
  const size_t row_count;
  const bool is_paged;
  // One of these two is set.
  std::optional<Parcel> parcel;
  std::shared_ptr<const OnDisk> on_disk;
  // In the last snapshot, where it was in this epoch.
  PieceId piece = 0;
  Timestamp piece_epoch = kMinTimestamp;
};

size_t ParcelStore::Handle::bytes() const { return slot_->bytes; }

bool ParcelStore::Handle::is_spilled() const { return !slot_->parcel; }

bool ParcelStore::Handle::is_paged() const { return slot_->is_paged; }

bool ParcelStore::Handle::is_on_memory_node(size_t node) const {
  return slot_->parcel && slot_->parcel->bundle->memory_node() == node;
}

ParcelStore::Handle ParcelStore::Handle::take_first(size_t rows) {
  Handle first = *this;
  first.row_count_ = rows;
  first_row_ += rows;
  row_count_ -= rows;
  return first;
}

ParcelStore::Handle ParcelStore::add(Parcel parcel) {
  constexpr size_t kFewestSwept = 16;
  Handle handle;
  handle.row_count_ = parcel.rows.size();
  handle.slot_ = std::make_shared<Slot>(held_bytes_, std::move(parcel));
  if (area_ == nullptr) return handle;
  if (in_memory_.size() >= std::max(2 * swept_size_, kFewestSwept)) {
    std::erase_if(in_memory_, [](const std::weak_ptr<Slot>& slot) { return slot.expired(); });
    swept_size_ = in_memory_.size();
  }
  in_memory_.push_back(handle.slot_);
  return handle;
}

Parcel ParcelStore::in_memory(const Handle& handle) {
  return rows_of(handle.slot_->parcel.value(), handle.first_row_, handle.row_count_);
}

ParcelStore::Loader ParcelStore::loader(const Handle& handle) const {
  if (!handle.is_spilled()) return [parcel = in_memory(handle)] { return parcel; };
  return [&allocator = allocator_, on_disk = handle.slot_->on_disk, first = handle.first_row_,
          count = handle.row_count_] {
    std::string spans(on_disk->spans.size(), '\0');
    on_disk->spans.read(spans.data());
    return rows_of(Parcel(read_spans(allocator, spans), on_disk->paged), first, count);
  };
}

std::optional<Timestamp> ParcelStore::coldest(bool is_being_read) const {
  if (area_ == nullptr || spilling_ || in_memory_.empty()) return std::nullopt;
  const SpillPolicy& policy = area_->policy();
  if (held_bytes_ < (is_being_read ? policy.most_batch_bytes : policy.least_batch_bytes)) {
    return std::nullopt;
  }
  return kMaxTimestamp;
}

Work ParcelStore::begin_spill() {
  std::vector<Spill>& spills = spilling_.emplace();
  for (size_t bytes = 0; bytes < area_->policy().most_batch_bytes && !in_memory_.empty();
       in_memory_.pop_back()) {
    if (const std::shared_ptr<Slot> slot = in_memory_.back().lock()) {
      spills.push_back({slot, slot->parcel});
      bytes += slot->bytes;
    }
  }
  swept_size_ = std::min(swept_size_, in_memory_.size());
  return [this, &spills](const ParcelSink&) {
    for (Spill& spill : spills) spill.written = write(std::exchange(spill.parcel, {}).value());
  };
}

std::shared_ptr<const ParcelStore::OnDisk> ParcelStore::write(const Parcel& parcel) const {
  std::string spans;
  for_each_span(parcel,
                [&](const Span& span) { put_span(spans, span.window, span.pane, span.rows); });
  std::shared_ptr<const PagedValues> paged = parcel.paged;
  if (holds_pages_in_memory(parcel)) {
    const auto pages = std::make_shared<SpilledValues>();
    uint64_t cursor = 0;
    do {
      const PagedValues::Page page = paged->read(cursor);
      pages->add(*area_, page);
      cursor = page.next_cursor;
    } while (cursor != 0);
    paged = pages;
  }
  return std::make_shared<const OnDisk>(OnDisk{area_->write(spans), paged});
}

void ParcelStore::end_spill() {
  for (Spill& spill : spilling_.value()) {
    if (const std::shared_ptr<Slot> slot = spill.slot.lock()) {
      slot->on_disk = std::move(spill.written);
      slot->parcel.reset();
      held_bytes_ -= slot->bytes;
    }
  }
  spilling_.reset();
}

void ParcelStore::freeze(const std::vector<Queued>& queued, Snapshot& snapshot) const {
  const auto frames_of = [this](Timestamp epoch, const Handle& handle) -> Frames {
    return [epoch, load = loader(handle), frames = Frames()]() mutable {
      if (!frames) frames = parcel_frames(queued_rows_header(epoch), std::exchange(load, {})());
      return frames();
    };
  };
  std::vector<Frames> changing;
  const auto add_changing = [&] {
    if (!changing.empty()) snapshot.add(concatenate(std::exchange(changing, {})));
  };
  for (const Queued& entry : queued) {
    const Timestamp epoch = entry.first;
    const Handle& handle = entry.second;
    Slot& slot = *handle.slot_;
    if (!handle.is_spilled() || handle.row_count_ < slot.row_count) {
      changing.push_back(frames_of(epoch, handle));
      continue;
    }
    add_changing();
    if (std::exchange(slot.piece_epoch, epoch) != epoch) slot.piece = 0;
    snapshot.add_or_reuse(slot.piece, [&] { return frames_of(epoch, handle); });
  }
  add_changing();
}

}  // namespace streambox
