#pragma once

#include <string>
#include <string_view>

#include "record/byte_io.h"
#include "state/chunk.h"
#include "state/spilled_key_run.h"
#include "state/state_table.h"

// The bytes of one key's state, which are the same in a spilled run and in a snapshot. For each of
// the key's windows there is the window, the times of its next timers and watermark hold, and its
// state as Contents::save() writes it. Snapshots store these bytes, so the format must not change.

namespace streambox {

// Serialises all of a key's windows into `buffer`. The result borrows `key` and `buffer`. Large
// chunks of values are not copied: they are added to `pinned`, and the bytes hold their handles.
template <typename Contents>
SpilledKey serialize_key(const StateTable<Contents>& table, typename StateTable<Contents>::Key& key,
                         std::string& buffer, PinnedChunks& pinned) {
  buffer.clear();
  NextTimers earliest;
  for (auto& state : key.windows) {
    const NextTimers scheduled = table.scheduled(state);
    earliest.include(scheduled);
    state.window().save(buffer);
    scheduled.save(buffer);
    state.save(buffer, pinned);
  }
  return {key.resident(), key.bytes(), earliest, buffer};
}

// Adds the serialised windows to a key that has none, and schedules their timers.
template <typename Contents>
void deserialize_key(StateTable<Contents>& table, typename StateTable<Contents>::Key& key,
                     std::string_view window_states, PinnedChunks& pinned) {
  for (ByteReader in(window_states); !in.at_end();) {
    auto& state = table.find_or_add(key, Window::restore(in)).first;
    table.schedule(state, NextTimers::restore(in));
    state.restore(in, pinned);
  }
}

// Rewrites a key's serialised windows, whose handles refer to the chunks of `from`, so that they
// refer to chunks added to `to`. It leaves `from` unchanged.
template <typename Contents>
std::string reserialize_key(SlabAllocator& allocator, std::string_view window_states,
                            const PinnedChunks& from, PinnedChunks& to) {
  std::string out;
  Pool pool(allocator);
  PinnedChunks view = PinnedChunks::view_of(from);
  for (ByteReader in(window_states); !in.at_end();) {
    Window::restore(in).save(out);
    NextTimers::restore(in).save(out);
    Contents contents(pool);
    contents.restore(in, view);
    contents.save(out, to);
  }
  return out;
}

}  // namespace streambox
