#pragma once

#include <jni.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

// Helpers that every native method uses to exchange bytes and exceptions with the JVM.

namespace streambox {

// A JNI call failed, and has already raised its exception in Java.
struct JavaExceptionPending {};

// Returns the result of a JNI call, or throws JavaExceptionPending if that is null.
template <typename Reference>
Reference checked(Reference reference) {
  if (reference == nullptr) throw JavaExceptionPending{};
  return reference;
}

// Raises an EngineException in Java, unless an exception is already pending. ThrowNew takes
// modified UTF-8, and would cut the message at a character such as an emoji. So Java is given the
// bytes to decode.
inline void raise(JNIEnv* env, std::string_view message) {
  if (env->ExceptionCheck()) return;
  jclass type = env->FindClass("io/streambox/beam/internal/engine/EngineException");
  jmethodID constructor = type != nullptr ? env->GetMethodID(type, "<init>", "([B)V") : nullptr;
  const auto size = static_cast<jsize>(message.size());
  jbyteArray bytes = constructor != nullptr ? env->NewByteArray(size) : nullptr;
  if (bytes == nullptr) return;
  env->SetByteArrayRegion(bytes, 0, size, reinterpret_cast<const jbyte*>(message.data()));
  if (jobject exception = env->NewObject(type, constructor, bytes)) {
    env->Throw(static_cast<jthrowable>(exception));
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

inline std::string from_java(JNIEnv* env, jbyteArray array) {
  std::string bytes(env->GetArrayLength(array), '\0');
  env->GetByteArrayRegion(array, 0, static_cast<jsize>(bytes.size()),
                          reinterpret_cast<jbyte*>(bytes.data()));
  return bytes;
}

// Returns one array that has `header` and then `body`.
inline jbyteArray to_java(JNIEnv* env, std::string_view header, std::string_view body) {
  if (header.size() + body.size() > INT32_MAX) throw std::length_error("too many bytes for Java");
  jbyteArray array = checked(env->NewByteArray(static_cast<jsize>(header.size() + body.size())));
  jsize offset = 0;
  for (const std::string_view part : {header, body}) {
    const auto size = static_cast<jsize>(part.size());
    env->SetByteArrayRegion(array, offset, size, reinterpret_cast<const jbyte*>(part.data()));
    offset += size;
  }
  return array;
}

}  // namespace streambox
