// One axis of a window over images; problems/window.hpp explains it.
#include "runtime/formats.cl"

SHARED typedef struct {
  long input;
  long output;
  long taps;
  long stride;
  long dilation;
  long before;
  long after;
} WindowArguments;

// Takes this axis's digit from the number of a result's pixel, and gives where its window starts.
INLINE int window_start(const WindowArguments axis, uint* pixel) {
  const uint at = *pixel % (uint)axis.output;
  *pixel /= (uint)axis.output;
  return (int)at * (int)axis.stride - (int)axis.before;
}
