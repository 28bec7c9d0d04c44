// The header of a .npy file: a Python dictionary with the element type, the order and the shape.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <string>
#include <string_view>

#include "quoin/core/element.hpp"
#include "quoin/core/shape.hpp"

namespace quoin::detail::npy {

inline constexpr std::string_view magic = "\x93NUMPY";
inline constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

struct Header {
  std::string type;  ///< Without the byte order: "f4".
  bool is_swapped = false;
  bool is_fortran = false;
  Shape shape;
};

inline std::string type_name(const std::string& code) {
  for (const Format& format : formats) {
    if (format.numpy_code == code) return format.name;
  }
  return "NumPy type '" + code + "'";
}

/// NumPy also knows each type by a letter and by names. Those that follow a C long are left out,
/// since their size is that of the machine that wrote them.
inline std::string_view usual_code(std::string_view code) {
  constexpr std::string_view spellings[][4] = {{"f2", "e", "float16", "half"},
                                               {"f4", "f", "float32", "single"},
                                               {"f8", "d", "float64", "double"},
                                               {"f8", "float"},
                                               {"i1", "b", "int8", "byte"},
                                               {"u1", "B", "uint8", "ubyte"},
                                               {"i2", "h", "int16", "short"},
                                               {"u2", "H", "uint16", "ushort"},
                                               {"i4", "i", "int32", "intc"},
                                               {"u4", "I", "uint32", "uintc"},
                                               {"i8", "q", "int64", "longlong"},
                                               {"u8", "Q", "uint64", "ulonglong"},
                                               {"c8", "F", "complex64", "csingle"},
                                               {"c16", "D", "complex128", "cdouble"},
                                               {"c16", "complex"},
                                               {"b1", "?", "bool", "bool_"},
                                               {"V2", "bfloat16"}};
  for (const auto& row : spellings) {
    if (!code.empty() && std::find(row, row + 4, code) != row + 4) return row[0];
  }
  return code;
}

/// Throws InvalidArgument with the cause, for the caller to put the file's name to.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    Header header;
    unsigned seen = 0;
    expect("{");
    while (!take("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        read_type(header);
        seen |= 1U;
      } else if (key == "fortran_order") {
        header.is_fortran = take("True");
        if (!header.is_fortran) expect("False");
        seen |= 2U;
      } else if (key == "shape") {
        header.shape = tuple();
        seen |= 4U;
      } else {
        refuse("its header", "has a key other than descr, fortran_order and shape");
      }
      if (!take(",") && !rest_.starts_with('}')) expect("}");
    }
    if (seen != 7U) refuse("its header", "lacks one of descr, fortran_order and shape");
    return header;
  }

 private:
  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) refuse("its header", "is malformed; expected ", token);
  }

  std::string_view quoted() {
    take("u");  // as Python 2 wrote Unicode
    const char quote = take("\"") ? '"' : '\'';
    if (quote == '\'') expect("'");
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect({&quote, 1});
    return text;
  }

  void read_type(Header& header) {
    if (take("[")) refuse("its header", "describes a structured array, which is no tensor");
    std::string_view code = quoted();
    if (code.find_first_of("<>|=") == 0) {
      header.is_swapped = (code[0] == '<' || code[0] == '>') && code[0] != native_order;
      code.remove_prefix(1);
    }
    header.type = usual_code(code.substr(0, 16));
  }

  Shape tuple() {
    Shape shape;
    expect("(");
    while (!take(")")) {
      Index extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc()) refuse("its header", "has an extent that is not a 63-bit number");
      rest_.remove_prefix(to_size(end - rest_.data()));
      shape.push_back(extent);
      take("L");  // as Python 2 wrote long integers
      if (!take(",") && !rest_.starts_with(')')) expect(")");
    }
    return shape;
  }

  std::string_view rest_;
};

/// Everything before the elements, in version 1.0, padded to 64 bytes as NumPy pads it.
inline std::string preamble(ElementType type, const Shape& shape) {
  std::string text = message("{'descr': '", bytes_of(type) == 1 ? '|' : native_order,
                             format_of(type).numpy_code, "', 'fortran_order': False, 'shape': (");
  for (int axis = 0; axis < shape.rank(); ++axis)
    text += message(axis == 0 ? "" : ", ", shape[axis]);
  text += shape.rank() == 1 ? ",), }" : "), }";
  constexpr Index fixed_bytes = 10;
  const Index length =
      round_up(fixed_bytes + static_cast<Index>(text.size()) + 1, 64) - fixed_bytes;
  text.resize(to_size(length) - 1, ' ');
  return message(magic, '\1', '\0', static_cast<char>(length % 256),
                 static_cast<char>(length / 256), text, '\n');
}

}  // namespace quoin::detail::npy
