// Division by a number that the host knows, as a product. A true one takes a GPU twenty steps.
#include "runtime/elements.cl"

// As take_digit, for a number under 2^31. `divider` is from the host's divider_of.
INLINE uint take_small_digit(uint* number, const long divider) {
  const uint base = (uint)divider, multiplier = (uint)((ulong)divider >> 32);
  const uint quotient =
      ((uint)((ulong)*number * multiplier >> 32) + *number) >> (32 - clz(base - 1));
  const uint digit = *number - quotient * base;
  *number = quotient;
  return digit;
}
