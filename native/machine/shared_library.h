#pragma once

#include <dlfcn.h>

namespace streambox {

// A library that may not be installed. It is never unloaded. Immutable.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name) : handle_(dlopen(name, RTLD_NOW | RTLD_LOCAL)) {}

  // Returns null if the library or the symbol is missing.
  template <typename Type>
  Type* find(const char* symbol) const {
    return handle_ == nullptr ? nullptr : reinterpret_cast<Type*>(dlsym(handle_, symbol));
  }

 private:
  void* const handle_;
};

}  // namespace streambox
