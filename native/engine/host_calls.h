#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"

// Helpers that the JNI and worker hosts share around the engine's calls. The arguments come from
// outside, so each is checked, and a wrong one throws std::invalid_argument or std::out_of_range.
// Thread-safe.
namespace streambox {

// Decodes elements in Beam's wire format. `format` is an index into the plan's wire formats.
std::vector<BundleRef> from_wire(Engine& engine, size_t format, std::string_view elements);

// Decodes and emits elements. Each bundle is emitted, and so may spill, before the next is decoded.
// One data message from an SDK harness can be many megabytes, and has a row for each window of each
// element.
Advice emit_wire(Engine& engine, TaskId task, uint32_t port, size_t format,
                 std::string_view elements);

// The continuation token with which an SDK harness asks for the rest of a large group: the task's
// id, a colon and the input's index. A harness may cache by token, so no two groups of a job share
// one.
std::string group_token(TaskId task, size_t input);

// Encodes some rows of one of a task's inputs in Beam's wire format. `first_row` counts from the
// start of that input.
std::string to_wire(Engine& engine, TaskId task, size_t input, uint32_t first_row,
                    uint32_t row_count, size_t format);

struct OpenPages {
  PagedValues::Page first;
  // The handle with which to read the later pages, until the task completes. It has no meaning if
  // the first page is also the last.
  uint32_t handle;
};

// Reads the first page, and keeps the values open if there are more.
OpenPages open_pages(Engine& engine, TaskId task, const std::shared_ptr<const PagedValues>& values);

// Makes a window from a host's fields. `kind` must be the number of a Window::Kind.
Window checked_window(uint32_t kind, Timestamp start, Timestamp max_timestamp, std::string encoded);

// Converts the delay before a splittable DoFn resumes, clamping it to between zero and a century.
Instant::duration residual_delay(int64_t millis);

}  // namespace streambox
