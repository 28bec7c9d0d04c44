// The table of stored formats. docs/architecture.md shows how to add one.
#pragma once

#include <complex>
#include <cstdint>

#include "quoin/core/float16.hpp"

// clang-format off
/// A plain type is a block of one value. Its C++ type decodes it on the CPU, by converting to the
/// type that it sums in; kernels/runtime/formats.cl has the decoders for OpenCL. NumPy has no bfloat16; two
/// raw bytes are what it writes for that of ml_dtypes and JAX.
#define QUOIN_FORMATS(ROW)                                                                                                       \
  /*  id          block                 values  kind      sums in               name               NumPy  DLPack  safetensors */ \
  ROW(float32,    float,                1,      real,     float,                "float",           "f4",  2,      "F32")        \
  ROW(float64,    double,               1,      real,     double,               "double",          "f8",  2,      "F64")        \
  ROW(float16,    quoin::half,          1,      real,     float,                "half",            "f2",  2,      "F16")        \
  ROW(bfloat16,   quoin::bfloat16,      1,      real,     float,                "bfloat16",        "V2",  4,      "BF16")       \
  ROW(int8,       std::int8_t,          1,      integer,  std::int64_t,         "int8",            "i1",  0,      "I8")         \
  ROW(int16,      std::int16_t,         1,      integer,  std::int64_t,         "int16",           "i2",  0,      "I16")        \
  ROW(int32,      std::int32_t,         1,      integer,  std::int64_t,         "int32",           "i4",  0,      "I32")        \
  ROW(int64,      std::int64_t,         1,      integer,  std::int64_t,         "int64",           "i8",  0,      "I64")        \
  ROW(uint8,      std::uint8_t,         1,      natural,  std::int64_t,         "uint8",           "u1",  1,      "U8")         \
  ROW(uint16,     std::uint16_t,        1,      natural,  std::int64_t,         "uint16",          "u2",  1,      "U16")        \
  ROW(uint32,     std::uint32_t,        1,      natural,  std::int64_t,         "uint32",          "u4",  1,      "U32")        \
  ROW(uint64,     std::uint64_t,        1,      natural,  std::int64_t,         "uint64",          "u8",  1,      "U64")        \
  ROW(boolean,    bool,                 1,      natural,  std::int64_t,         "bool",            "b1",  6,      "BOOL")       \
  ROW(complex64,  std::complex<float>,  1,      complex,  std::complex<float>,  "complex<float>",  "c8",  5,      "C64")        \
  ROW(complex128, std::complex<double>, 1,      complex,  std::complex<double>, "complex<double>", "c16", 5,      "")
// clang-format on

namespace quoin::detail {

#define QUOIN_ID(id, ...) id,
enum class ElementType : std::uint8_t { QUOIN_FORMATS(QUOIN_ID) bool8 = boolean };
#undef QUOIN_ID

/// `integer` has a sign, and `natural` has none.
enum class Kind { none, real, complex, integer, natural };

/// A row, for code that knows the type as it is compiled. This is what a type with no row gets.
template <class T>
struct FormatOf {
  static constexpr Kind kind = Kind::none;
  static constexpr int values = 0;
  using Sum = T;
};

template <ElementType Type>
struct RowOf;

/// The C++ type of a row.
template <ElementType Type>
using TypeOf = typename RowOf<Type>::type;

#define QUOIN_ROW(id, Block, count, its_kind, SumsIn, ...) \
  template <>                                              \
  struct RowOf<ElementType::id> {                          \
    using type = Block;                                    \
  };                                                       \
  template <>                                              \
  struct FormatOf<Block> {                                 \
    static constexpr ElementType type = ElementType::id;   \
    static constexpr Kind kind = Kind::its_kind;           \
    static constexpr int values = count;                   \
    using Sum = SumsIn;                                    \
  };
QUOIN_FORMATS(QUOIN_ROW)
#undef QUOIN_ROW

/// A row, for code that learns the type as it runs.
struct Format {
  ElementType type;
  const char* id;
  int bytes;
  int values;
  Kind kind;
  ElementType sums_in;
  const char* name;
  const char* numpy_code;
  int dlpack_code;
  const char* safetensors_code;  ///< Empty if it has none.
};

#define QUOIN_ROW(id, Block, count, kind, SumsIn, ...) \
  {ElementType::id, #id, sizeof(Block), count, Kind::kind, FormatOf<SumsIn>::type, __VA_ARGS__},
QUOIN_PER_LIBRARY inline constexpr Format formats[] = {QUOIN_FORMATS(QUOIN_ROW)};
#undef QUOIN_ROW

constexpr const Format& format_of(ElementType type) { return formats[static_cast<int>(type)]; }
constexpr const char* name_of(ElementType type) { return format_of(type).name; }
constexpr int bytes_of(ElementType type) { return format_of(type).bytes; }
constexpr bool is_real(ElementType type) { return format_of(type).kind == Kind::real; }
constexpr bool is_complex(ElementType type) { return format_of(type).kind == Kind::complex; }
constexpr bool is_integral(ElementType type) { return !is_real(type) && !is_complex(type); }
constexpr ElementType wide_of(ElementType type) { return format_of(type).sums_in; }
constexpr bool is_narrow(ElementType type) { return is_real(type) && wide_of(type) != type; }

/// The type of a complex number's parts; the type itself otherwise.
constexpr ElementType part_of(ElementType type) {
  return type == ElementType::complex64    ? ElementType::float32
         : type == ElementType::complex128 ? ElementType::float64
                                           : type;
}

/// The type that a formula's arithmetic is in.
constexpr ElementType working_of(ElementType type) { return wide_of(part_of(type)); }

/// Integers and truths are summed as int64.
constexpr ElementType sum_of(ElementType type) {
  return is_integral(type) ? ElementType::int64 : type;
}

}  // namespace quoin::detail
