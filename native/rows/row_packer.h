#pragma once

#include <optional>
#include <span>
#include <vector>

#include "rows/binder.h"

namespace streambox {

// Packs the values of some expressions as the fields of rows, a column at a time. record/schema.h
// describes packed rows. Immutable.
class RowPacker {
 public:
  // The fields of some rows, which have been evaluated and measured but not yet copied. It lasts as
  // long as the batch's arena.
  class Fields {
   public:
    size_t row_bytes(size_t row) const {
      return fixed_bytes_ + (varying_bytes_ == nullptr ? 0 : varying_bytes_[row]);
    }

    // Writes each row at the address that has its index in `cursors`, and changes those addresses.
    void write(Selection rows, char** cursors) const;

    // Whether every field is a word and none is null, so that all rows have one size.
    bool is_uniform() const { return varying_bytes_ == nullptr; }
    // Requires is_uniform(). Writes the rows in order from `first` on, `stride` bytes apart.
    void write_uniform(Selection rows, char* first, size_t stride) const;

   private:
    friend class RowPacker;

    enum class Encoding { kWord, kText, kDateOrTime, kAlreadyPacked };
    struct Part {
      ColumnVector column;
      Encoding encoding;
      bool nullable;
    };

    // Calls `use` with a function from a row's index to its value in the part, if that is not null.
    template <typename Use>
    static void with_values(const Part& part, Use use);
    void measure(Selection rows, ScratchArena& arena);

    std::span<const Part> parts_;
    size_t fixed_bytes_ = 0;
    size_t* varying_bytes_ = nullptr;
  };

  // Throws std::invalid_argument if an expression is invalid.
  RowPacker(std::span<const Expression> fields, const Binder& binder);

  bool empty() const { return fields_.empty(); }
  // Whether a row is just one 8-byte field that is not nullable.
  bool is_one_word() const { return fields_.size() == 1 && fields_[0].field.is_plain_word(); }

  // If every row is the same integer, returns that. If rows are empty, returns 0.
  std::optional<uint64_t> constant_word() const { return constant_word_; }

  // Requires is_one_word(). Returns an array of the rows' words, by each row's index.
  const char* words(const EvaluationContext& context, Selection rows) const {
    return fields_[0].value->evaluate(context, rows).values<char>();
  }

  Fields evaluate(const EvaluationContext& context, Selection rows) const;

  // Returns the packed rows, by each row's index. They last as long as the batch's arena.
  const std::string_view* pack(const EvaluationContext& context, Selection rows) const;

 private:
  struct OutputField {
    Field field;
    EvaluatorRef value;
    // This is set if the field is one of the input's columns, unchanged.
    std::optional<size_t> input_column;
    // How many fields from this one on are consecutive columns of the input.
    size_t run_length = 0;
  };

  std::vector<OutputField> fields_;
  std::optional<uint64_t> constant_word_;
};

}  // namespace streambox
