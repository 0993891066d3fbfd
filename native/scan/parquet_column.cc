#include "scan/parquet_column.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <type_traits>

#include "kpa/simd.h"
#include "rows/wtf8.h"
#include "scan/chunk_reader.h"
#include "scan/utf8.h"

namespace streambox {
namespace {

// Each of these conversions turns a Stored value, as the library gives it, into the Value of a
// column vector.

template <typename From, typename To>
struct Widen {
  using Stored = From;
  using Value = To;
  static Value convert(Stored stored, ScratchArena& /*arena*/) { return stored; }
};

// Beam reads a DATE as the DATETIME at which it starts.
struct DaysToMillis {
  using Stored = int32_t;
  using Value = int64_t;
  static Value convert(Stored days, ScratchArena& /*arena*/) { return days * int64_t{86'400'000}; }
};

template <bool kIsString>
struct ViewBytes {
  using Stored = parquet_api::ByteArray;
  using Value = std::string_view;
  static Value convert(Stored stored, ScratchArena& arena) {
    // The library may give no address for an empty value.
    if (stored.size == 0) return "";
    const std::string_view bytes(stored.data, stored.size);
    return kIsString && !wtf8::is_ascii(bytes) ? as_java_decodes(bytes, arena) : bytes;
  }
};

template <typename Conversion>
class TypedParquetColumn final : public ParquetColumn {
 public:
  TypedParquetColumn(const PageRange::Column& column, const Field& field, std::string_view file,
                     SlabAllocator& allocator)
      : is_nullable_(field.nullable),
        chunk_(column.chunk, "the column " + field.name + " of " + std::string(file), allocator),
        dictionary_arena_(allocator),
        next_row_(-column.skipped_rows) {}

  ColumnVector read(const Batch& batch, Selection rows) override {
    if (batch.first_row >= next_row_) decode(batch);
    if (whole_batch_.data != nullptr) return whole_batch_;
    if (kIsStoredAsValue && run_.dictionary == nullptr) return {run_.values};
    auto* const values = batch.arena.allocate<Value>(rows.extent());
    materialize(rows, values, batch.arena);
    return {values, nullptr, encoding_of(static_cast<const int32_t*>(run_.values))};
  }

 private:
  using Stored = typename Conversion::Stored;
  using Value = typename Conversion::Value;

  static constexpr bool kIsStoredAsValue = std::is_same_v<Stored, Value>;
  static constexpr bool kIsText = std::is_same_v<Value, std::string_view>;

  // Most batches are one run that has no nulls, which is left as it is. Any other is made whole.
  void decode(const Batch& batch) {
    run_.max_rows = static_cast<uint32_t>(batch.size);
    run_.is_present = batch.arena.allocate<int16_t>(batch.size);
    run_.values =
        batch.arena.allocate<char>(batch.size * std::max(sizeof(Stored), sizeof(int32_t)));
    chunk_.read(batch.first_row - next_row_, run_);
    next_row_ = batch.first_row + static_cast<int64_t>(batch.size);
    whole_batch_ = run_.value_count == batch.size ? ColumnVector{} : join_runs(batch);
  }

  ColumnVector join_runs(const Batch& batch) {
    ColumnBuilder<Value> column(batch.arena, batch.size);
    // This becomes null at the first run that has a null, or does not use the dictionary.
    auto* codes = batch.arena.allocate<int32_t>(batch.size);
    for (size_t first = 0;;) {
      if (run_.dictionary == nullptr || run_.value_count < run_.rows) codes = nullptr;
      if (codes != nullptr) std::memcpy(codes + first, run_.values, run_.rows * sizeof(int32_t));
      Value* const values = column.values() + first;
      materialize(Selection::first(run_.value_count), values, batch.arena);
      const bool is_last = first + run_.rows == batch.size;
      if constexpr (kIsText) {
        // The next page will overwrite this one.
        for (size_t i = 0; !is_last && run_.dictionary == nullptr && i < run_.value_count; ++i) {
          values[i] = batch.arena.copy(values[i]);
        }
      }
      if (run_.value_count < run_.rows) insert_nulls(column, first);
      if (is_last) return {column.values(), column.column().validity, encoding_of(codes)};
      first += run_.rows;
      run_.max_rows = static_cast<uint32_t>(batch.size - first);
      chunk_.read(/*skipped_rows=*/0, run_);
    }
  }

  // Moves the run's values, which lie together from the row `first`, to their own rows.
  void insert_nulls(ColumnBuilder<Value>& column, size_t first) const {
    if (!is_nullable_) chunk_.fail("it has a null, and its field is not nullable");
    const Value* next = column.values() + first + run_.value_count;
    for (size_t row = run_.rows; row-- > 0;) {
      if (run_.is_present[row] == 1) {
        column.set(first + row, *--next);
      } else {
        column.set_null(first + row);
      }
    }
  }

  // Sets `values` at the selected positions among the run's values.
  void materialize(Selection positions, Value* values, ScratchArena& arena) {
    if (run_.dictionary != nullptr) {
      const Value* const dictionary = converted_dictionary();
      const auto* const indexes = static_cast<const int32_t*>(run_.values);
      positions.for_each([=](size_t i) { values[i] = dictionary[indexes[i]]; });
      return;
    }
    const auto* const stored = static_cast<const Stored*>(run_.values);
    const auto convert = [=, &arena](size_t i) {
      values[i] = Conversion::convert(stored[i], arena);
    };
    if constexpr (kIsText) {
      positions.for_each(convert);
    } else {
      run_vectorized([=] { positions.for_each(convert); });
    }
  }

  // Returns null unless there are codes, and the run uses the dictionary.
  const DictionaryEncoding* encoding_of(const int32_t* codes) {
    if (codes == nullptr || run_.dictionary == nullptr) return nullptr;
    encoding_ = {converted_dictionary(), run_.dictionary_size, codes};
    return &encoding_;
  }

  const Value* converted_dictionary() {
    const auto* const stored = static_cast<const Stored*>(run_.dictionary);
    if constexpr (kIsStoredAsValue) {
      return stored;
    } else {
      if (dictionary_ == nullptr) {
        dictionary_ = dictionary_arena_.allocate<Value>(run_.dictionary_size);
        for (size_t i = 0; i < run_.dictionary_size; ++i) {
          dictionary_[i] = Conversion::convert(stored[i], dictionary_arena_);
        }
      }
      return dictionary_;
    }
  }

  const bool is_nullable_;
  ChunkReader chunk_;
  ScratchArena dictionary_arena_;
  Value* dictionary_ = nullptr;
  // The number in the range of the chunk's next row. It is negative before the range.
  int64_t next_row_;
  // The last batch that was decoded is `whole_batch_`, or if that has no data, `run_`.
  parquet_api::Run run_{};
  ColumnVector whole_batch_;
  DictionaryEncoding encoding_;
};

}  // namespace

std::unique_ptr<ParquetColumn> ParquetColumn::open(const PageRange::Column& column,
                                                   const Field& field, std::string_view file,
                                                   SlabAllocator& allocator) {
  const auto with = [&]<typename Conversion>(Conversion) -> std::unique_ptr<ParquetColumn> {
    return std::make_unique<TypedParquetColumn<Conversion>>(column, field, file, allocator);
  };
  using Stored = parquet_api::PhysicalType;
  switch (column.chunk.type) {
    case Stored::kBoolean:
      return with(Widen<bool, int64_t>());
    case Stored::kInt32:
      return field.type == FieldType::kDateTime ? with(DaysToMillis())
                                                : with(Widen<int32_t, int64_t>());
    case Stored::kInt64:
      return with(Widen<int64_t, int64_t>());
    case Stored::kFloat:
      return with(Widen<float, double>());
    case Stored::kDouble:
      return with(Widen<double, double>());
    default:
      return field.type == FieldType::kString ? with(ViewBytes<true>()) : with(ViewBytes<false>());
  }
}

}  // namespace streambox
