#include "kpa/instruction_set.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string>

namespace streambox {
namespace {

using testing::ExitedWithCode;

// STREAMBOX_ISA is read once, so each value of it needs a process of its own.
class InstructionSetDeathTest : public testing::Test {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  [[noreturn]] static void report_choice(const char* variable) {
    setenv("STREAMBOX_ISA", variable, 1);  // NOLINT(concurrency-mt-unsafe): there is one thread
    try {
      std::cerr << "chose " + std::string(active_instruction_set()) + ".";
    } catch (const std::invalid_argument& error) {
      std::cerr << error.what();
      std::_Exit(1);
    }
    std::_Exit(0);
  }
};

TEST_F(InstructionSetDeathTest, DefaultsToTheWidestSet) {
  std::string widest = "scalar";
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) widest = "avx2";
  if (__builtin_cpu_supports("avx512f")) widest = "avx512";
#endif
  EXPECT_EXIT(report_choice(""), ExitedWithCode(0), "chose " + widest);
}

TEST_F(InstructionSetDeathTest, TheEnvironmentPicksAnySupportedSet) {
  for (const kpa_internal::Kernels* kernels : kpa_internal::supported_kernels()) {
    EXPECT_EXIT(report_choice(kernels->name), ExitedWithCode(0),
                std::string("chose ") + kernels->name);
  }
}

TEST_F(InstructionSetDeathTest, AnUnknownSetIsAnErrorThatListsTheChoices) {
  EXPECT_EXIT(report_choice("mmx"), ExitedWithCode(1), "STREAMBOX_ISA .*'mmx'.* only: scalar");
}

}  // namespace
}  // namespace streambox
