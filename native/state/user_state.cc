#include "state/user_state.h"

#include "record/byte_io.h"

namespace streambox {
namespace {

// An entry is its address within the variable, and then some of the values there.
void put_entry_header(std::string& out, std::string_view address, size_t value_bytes) {
  put_sized(out, address.substr(UserState::kVariableBytes));
  put_number(out, static_cast<uint32_t>(value_bytes));
}

}  // namespace

ValueLog& UserState::at(std::string_view address) {
  const auto next = logs_.lower_bound(address);
  if (next != logs_.end() && next->first == address) return next->second;
  if (address.size() < kVariableBytes) throw std::invalid_argument("a state address is too short");
  return logs_.emplace_hint(next, address, ValueLog(pool()))->second;
}

void UserState::erase(Range range) {
  if (range.first < range.limit) {
    logs_.erase(logs_.lower_bound(range.first), logs_.lower_bound(range.limit));
  }
}

std::shared_ptr<const PagedValues> UserState::query(Range range, Detail detail) const {
  auto pages = std::make_shared<ChunkPages>(kQueryPageBytes);
  std::string copied;
  const auto add_copied = [&] {
    if (!copied.empty()) pages->add(std::make_shared<const Chunk>(pool().allocator(), copied, 0));
    copied.clear();
  };
  for (auto it = logs_.lower_bound(range.first); it != logs_.end() && it->first < range.limit;
       ++it) {
    const auto& [address, log] = *it;
    if (detail != Detail::kValues) {
      put_entry_header(copied, address, 0);
      if (detail == Detail::kFirstAddress) break;
    } else {
      for (const ChunkRef& chunk : log.chunks()) {
        add_copied();
        std::string header;
        put_entry_header(header, address, chunk->size());
        pages->add(chunk, std::move(header));
      }
      if (!log.tail().empty() || log.chunks().empty()) {
        put_entry_header(copied, address, log.tail().size());
        copied += log.tail();
      }
    }
    if (copied.size() >= PagedValues::kPageBytes) add_copied();
  }
  add_copied();
  return pages;
}

void UserState::write_small(std::string& out, size_t most_bytes_each) const {
  for (auto it = logs_.begin(); it != logs_.end();) {
    const std::string_view variable = std::string_view(it->first).substr(0, kVariableBytes);
    const auto in_variable = [&] { return it != logs_.end() && it->first.starts_with(variable); };
    out += variable;
    put_number(out, kNotInlined);
    const size_t start = out.size();
    for (; in_variable() && it->second.chunks().empty() &&
           out.size() - start + it->first.size() + it->second.size() <= most_bytes_each;
         ++it) {
      put_entry_header(out, it->first, it->second.size());
      out += it->second.tail();
    }
    if (!in_variable()) {
      const auto size = static_cast<uint32_t>(out.size() - start);
      std::memcpy(out.data() + start - sizeof size, &size, sizeof size);
      continue;
    }
    out.resize(start);
    const auto next =
        static_cast<uint16_t>(__builtin_bswap16(ByteReader(variable).number<uint16_t>()) + 1);
    it = next == 0 ? logs_.end() : logs_.lower_bound(bytes_of(__builtin_bswap16(next)));
  }
}

size_t UserState::shed(SpillArea& area) {
  constexpr size_t kTreeNodeBytes = 32;
  size_t bytes = logs_.size() * (kTreeNodeBytes + sizeof(decltype(logs_)::value_type));
  for (auto& [address, log] : logs_) bytes += address.size() + log.shed(area);
  return bytes;
}

void UserState::save(std::string& out, ParkedChunks& parked) const {
  put_varint(out, logs_.size());
  for (const auto& [address, log] : logs_) {
    put_short_sized(out, address);
    log.save(out, parked);
  }
}

void UserState::restore(ByteReader& in, ParkedChunks& parked) {
  for (uint64_t left = in.varint(); left > 0; --left) {
    logs_.emplace_hint(logs_.end(), in.short_sized(), ValueLog(pool()))->second.restore(in, parked);
  }
}

}  // namespace streambox
