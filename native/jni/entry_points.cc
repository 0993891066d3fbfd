// The native methods of io.streambox.beam.internal.engine.NativeMethods, which documents them.

#include <jni.h>

#include <cstring>
#include <type_traits>

#include "engine/plan_decoder.h"
#include "jni/session.h"
#include "kpa/instruction_set.h"

namespace streambox {
namespace {

// A JNI call failed, and has already raised its exception in Java.
struct JavaExceptionPending {};

template <typename Reference>
Reference checked(Reference reference) {
  if (reference == nullptr) throw JavaExceptionPending{};
  return reference;
}

void raise(JNIEnv* env, const char* message) {
  if (env->ExceptionCheck()) return;
  if (jclass type = env->FindClass("io/streambox/beam/internal/engine/EngineException")) {
    env->ThrowNew(type, message);
  }
}

// Every entry point runs inside this, so no C++ exception reaches the JVM.
template <typename Body>
auto guarded(JNIEnv* env, Body body) noexcept {
  try {
    return body();
  } catch (const std::exception& error) {
    raise(env, error.what());
  } catch (...) {
    raise(env, "a call from the engine to the JVM failed");
  }
  return std::invoke_result_t<Body>();
}

std::string from_java(JNIEnv* env, jbyteArray array) {
  std::string bytes(env->GetArrayLength(array), '\0');
  env->GetByteArrayRegion(array, 0, static_cast<jsize>(bytes.size()),
                          reinterpret_cast<jbyte*>(bytes.data()));
  return bytes;
}

jbyteArray to_java(JNIEnv* env, const PagedValues::Page& page) {
  constexpr jsize kHeaderBytes = sizeof page.next_cursor + sizeof page.count;
  jbyte header[kHeaderBytes];
  std::memcpy(header, &page.next_cursor, sizeof page.next_cursor);
  std::memcpy(header + sizeof page.next_cursor, &page.count, sizeof page.count);
  const auto size = static_cast<jsize>(page.bytes.size());
  jbyteArray array = checked(env->NewByteArray(kHeaderBytes + size));
  env->SetByteArrayRegion(array, 0, kHeaderBytes, header);
  env->SetByteArrayRegion(array, kHeaderBytes, size,
                          reinterpret_cast<const jbyte*>(page.bytes.data()));
  return array;
}

jobject direct_buffer(JNIEnv* env, std::span<const std::byte> bytes) {
  return checked(env->NewDirectByteBuffer(const_cast<std::byte*>(bytes.data()),
                                          static_cast<jlong>(bytes.size())));
}

jlongArray describe(JNIEnv* env, const Task* task, jobjectArray bundles) {
  if (task == nullptr) return nullptr;
  if (task->inputs.size() > static_cast<size_t>(env->GetArrayLength(bundles))) {
    throw std::invalid_argument("no room for the task's bundles");
  }
  std::vector<jlong> words = {static_cast<jlong>(task->id),
                              task->node,
                              static_cast<jlong>(task->kind),
                              task->epoch,
                              task->split,
                              static_cast<jlong>(task->inputs.size())};
  jsize index = 0;
  for (const Parcel& input : task->inputs) {
    words.push_back(input.rows.data() - input.bundle->rows().data());
    words.push_back(static_cast<jlong>(input.rows.size()));
    jobject buffer = direct_buffer(env, input.bundle->bytes());
    env->SetObjectArrayElement(bundles, index++, buffer);
    env->DeleteLocalRef(buffer);
  }
  words.insert(words.end(), task->side_input_watermarks.begin(), task->side_input_watermarks.end());
  const auto size = static_cast<jsize>(words.size());
  jlongArray array = checked(env->NewLongArray(size));
  env->SetLongArrayRegion(array, 0, size, words.data());
  return array;
}

}  // namespace

#define NATIVE_METHOD(result, name, ...)                                                           \
  extern "C" JNIEXPORT result JNICALL Java_io_streambox_beam_internal_engine_NativeMethods_##name( \
      JNIEnv* env, jclass __VA_OPT__(, ) __VA_ARGS__)

NATIVE_METHOD(jstring, instructionSet) {
  return guarded(env,
                 [&] { return env->NewStringUTF(std::string(active_instruction_set()).c_str()); });
}

NATIVE_METHOD(jlong, open, jbyteArray plan) {
  return guarded(env, [&] { return Session::open(decode_plan(from_java(env, plan))); });
}

NATIVE_METHOD(jlongArray, next, jlong session, jobjectArray bundles) {
  return guarded(env, [&] {
    const std::shared_ptr<Session> open = Session::find(session);
    return describe(env, open->await_task(), bundles);
  });
}

NATIVE_METHOD(jlongArray, nextDownstream, jlong session, jlong task, jobjectArray bundles) {
  return guarded(env, [&] {
    return describe(env, Session::find(session)->engine().next_downstream(task), bundles);
  });
}

NATIVE_METHOD(jobject, allocate, jlong session, jint bytes) {
  return guarded(env, [&] { return direct_buffer(env, Session::find(session)->lend_slab(bytes)); });
}

NATIVE_METHOD(jint, emit, jlong session, jlong task, jint port, jobject bundle) {
  return guarded(env, [&] {
    const std::shared_ptr<Session> open = Session::find(session);
    return static_cast<jint>(
        open->engine().emit(task, port, open->seal(env->GetDirectBufferAddress(bundle))));
  });
}

NATIVE_METHOD(void, defer, jlong session, jlong task, jobject bundle, jint side_input,
              jlong window_max_timestamp) {
  guarded(env, [&] {
    const std::shared_ptr<Session> open = Session::find(session);
    open->engine().defer(task, open->seal(env->GetDirectBufferAddress(bundle)), side_input,
                         window_max_timestamp);
  });
}

NATIVE_METHOD(jbyteArray, readSideInput, jlong session, jlong task, jint side_input,
              jint window_kind, jlong window_start, jlong window_max_timestamp,
              jbyteArray encoded_window, jlong cursor) {
  return guarded(env, [&] {
    const Window window{window_max_timestamp, window_start, static_cast<Window::Kind>(window_kind),
                        from_java(env, encoded_window)};
    return to_java(
        env, Session::find(session)->engine().side_input(task, side_input, window)->read(cursor));
  });
}

NATIVE_METHOD(jbyteArray, readGroup, jlong session, jlong task, jint input, jlong cursor) {
  return guarded(env, [&] {
    return to_java(env, Session::find(session)->engine().paged_group(task, input)->read(cursor));
  });
}

NATIVE_METHOD(void, complete, jlong session, jlong task, jint split_count, jlong watermark,
              jboolean caught_up) {
  guarded(env, [&] {
    Session::find(session)->engine().complete(
        task, {static_cast<uint32_t>(split_count), watermark, caught_up == JNI_TRUE});
  });
}

NATIVE_METHOD(jlong, lateRows, jlong session, jint node) {
  return guarded(
      env, [&] { return static_cast<jlong>(Session::find(session)->engine().late_rows(node)); });
}

NATIVE_METHOD(void, stop, jlong session) {
  guarded(env, [&] { Session::find(session)->engine().stop(); });
}

NATIVE_METHOD(void, close, jlong session) {
  guarded(env, [&] { Session::close(session); });
}

}  // namespace streambox
