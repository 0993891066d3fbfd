#pragma once

#include "machine/shared_library.h"

// Declares, in a struct derived from LoadedFunctions, a pointer with the name and type of a library
// function, and loads it.
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name to declare
#define STREAMBOX_LOAD(function) \
  decltype(::function)* const function = load<decltype(::function)>(#function)

namespace streambox {

// Functions of a library that may not be installed. Immutable.
class LoadedFunctions {
 public:
  // Whether every function was found. If not, none of them may be called.
  bool is_complete() const { return is_complete_; }

 protected:
  explicit LoadedFunctions(const char* library) : library_(library) {}

  template <typename Function>
  Function* load(const char* name) {
    Function* const function = library_.find<Function>(name);
    is_complete_ = is_complete_ && function != nullptr;
    return function;
  }

 private:
  const SharedLibrary library_;
  bool is_complete_ = true;
};

}  // namespace streambox
