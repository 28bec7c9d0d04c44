// Real and complex numbers, and the matrices of problems/blas.hpp.
//
// Defined by the host: TYPE, of an element or of each of its parts, and IS_COMPLEX.
#include "runtime/formats.cl"

enum { WHOLE, LOWER, UPPER };
enum { GENERAL, TRIANGULAR, UNIT_TRIANGULAR, SYMMETRIC, HERMITIAN };

SHARED typedef struct {
  long offset;
  long rows;
  long columns;
  long row_stride;
  long column_stride;
  long is_conjugated;
  long region;
  long structure;
} BlasPlace;

#if IS_COMPLEX
#if USES_DOUBLE
typedef double2 Number;
#else
typedef float2 Number;
#endif

INLINE Number number_of(const real re, const real im) { return (Number)(re, im); }
INLINE real real_part(const Number x) { return x.x; }
INLINE real imag_part(const Number x) { return x.y; }
INLINE Number times(const Number a, const Number b) {
  return (Number)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}
INLINE Number load_number(global const uchar* base, const long index) {
  return ((global const Number*)base)[index];
}
INLINE void store_number(global uchar* base, const long index, const Number x) {
  ((global Number*)base)[index] = x;
}
#else
typedef real Number;

INLINE Number number_of(const real re, const real im) { return re; }
INLINE real real_part(const Number x) { return x; }
INLINE real imag_part(const Number x) { return 0; }
INLINE Number times(const Number a, const Number b) { return a * b; }
INLINE Number load_number(global const uchar* base, const long index) {
  return load_value(TYPE, base, index);
}
INLINE void store_number(global uchar* base, const long index, const Number x) {
  store_value(TYPE, base, index, x);
}
#endif

#define ZERO number_of(0, 0)

INLINE Number conjugate_if(const bool conjugates, const Number x) {
  return number_of(real_part(x), conjugates ? -imag_part(x) : imag_part(x));
}

// A real factor must not turn one infinite part into two NaNs.
INLINE Number scaled(const Number factor, const Number x) {
  return imag_part(factor) == 0 ? real_part(factor) * x : times(factor, x);
}

INLINE long place_of(const BlasPlace* matrix, const long i, const long j) {
  return matrix->offset + i * matrix->row_stride + j * matrix->column_stride;
}

INLINE Number stored_at(global const uchar* base, const BlasPlace* matrix, const long i,
                        const long j) {
  return conjugate_if(matrix->is_conjugated, load_number(base, place_of(matrix, i, j)));
}

INLINE bool is_stored(const BlasPlace* matrix, const long i, const long j) {
  return matrix->region == WHOLE || (matrix->region == LOWER ? j <= i : j >= i);
}

// The imaginary parts on a Hermitian matrix's diagonal are taken to be 0, and are written so.
INLINE Number fit_for_diagonal(const BlasPlace* matrix, const Number x) {
  return matrix->structure == HERMITIAN ? number_of(real_part(x), 0) : x;
}

INLINE Number diagonal_at(global const uchar* base, const BlasPlace* matrix, const long i) {
  if (matrix->structure == UNIT_TRIANGULAR) return number_of(1, 0);
  return fit_for_diagonal(matrix, stored_at(base, matrix, i, i));
}
