#pragma once

#include <jni.h>

#include <span>
#include <vector>

#include "engine/host_calls.h"
#include "jni/java_calls.h"

// Encodes tasks and pages as arrays for Java. NativeMethods.java documents the layouts.

namespace streambox {

inline jbyteArray to_java(JNIEnv* env, const PagedValues::Page& page, uint32_t handle) {
  std::string header;
  put_number(header, page.next_cursor);
  put_number(header, page.count);
  put_number(header, handle);
  return to_java(env, header, page.bytes);
}

// If there are more pages, the values stay open, and Java reads on by the handle in the header.
inline jbyteArray first_page(JNIEnv* env, Engine& engine, TaskId task,
                             const std::shared_ptr<const PagedValues>& values) {
  const auto [page, handle] = open_pages(engine, task, values);
  return to_java(env, page, handle);
}

inline jlongArray to_java(JNIEnv* env, const std::vector<jlong>& words) {
  const auto size = static_cast<jsize>(words.size());
  jlongArray array = checked(env->NewLongArray(size));
  env->SetLongArrayRegion(array, 0, size, words.data());
  return array;
}

// Returns the task's fields, then the first row and row count of each bundle slice of its inputs
// and of its work items, and then each side input's status. Returns null for a null task.
inline jlongArray describe(JNIEnv* env, const Task* task) {
  if (task == nullptr) return nullptr;
  std::vector<jlong> words = {static_cast<jlong>(task->id),
                              task->node,
                              static_cast<jlong>(task->kind),
                              task->flags,
                              task->epoch,
                              task->split(),
                              task->watermark(),
                              task->processing_time};
  for (const std::span<const BundleSlice> bundle_slices : {task->inputs(), task->work_items()}) {
    words.push_back(static_cast<jlong>(bundle_slices.size()));
    for (const BundleSlice& bundle_slice : bundle_slices) {
      words.push_back(bundle_slice.rows.data() - bundle_slice.bundle->rows().data());
      words.push_back(static_cast<jlong>(bundle_slice.rows.size()));
    }
  }
  for (const SideInputStatus& side_input : task->side_inputs()) {
    words.push_back(side_input.watermark);
    words.push_back(static_cast<jlong>(side_input.updates));
  }
  return to_java(env, words);
}

}  // namespace streambox
