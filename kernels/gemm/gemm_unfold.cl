// Reads images as the `a` of a convolution, which is never stored. problems/window.hpp explains it.
//
// UNFOLDS is the count of the images' axes, 2 or 3, or else 0 for a plain `a`. Pixels are counted
// through the whole batch, in arithmetic that wraps, since a window may start before the first.
#include "ops/window_axis.cl"

SHARED typedef struct {
  WindowArguments depth;
  WindowArguments height;
  WindowArguments width;
  long channels;
  long pixel_stride;
  long first_step;  // of k, where a long one is taken in passes
} UnfoldArguments;

// Where a window starts, or how far from there a tap is.
typedef struct {
  uint pixel;
  uint plane;
  uint row;
  uint column;
} Place;

INLINE Place place_in(const UnfoldArguments* u, const uint image, const uint plane, const uint row,
                      const uint column) {
  const uint planes = UNFOLDS == 3 ? image * (uint)u->depth.input + plane : image;
  return (Place){(planes * (uint)u->height.input + row) * (uint)u->width.input + column, plane, row,
                 column};
}

INLINE Place window_of(const UnfoldArguments* u, uint pixel) {
  const uint column = window_start(u->width, &pixel), row = window_start(u->height, &pixel);
  const uint plane = UNFOLDS == 3 ? window_start(u->depth, &pixel) : 0;
  return place_in(u, pixel, plane, row, column);
}

// Also moves `images` to the channel of this step of k.
INLINE Place tap_of(const UnfoldArguments* u, uint step, global const uchar** images) {
  step += (uint)u->first_step;
  const uint tap = step / (uint)u->channels, rows = tap / (uint)u->width.taps;
  const uint plane = UNFOLDS == 3 ? rows / (uint)u->height.taps : 0;
  *images += (step - tap * (uint)u->channels) * BYTES(IN);
  return place_in(u, 0, plane * (uint)u->depth.dilation,
                  (rows - plane * (uint)u->height.taps) * (uint)u->height.dilation,
                  (tap - rows * (uint)u->width.taps) * (uint)u->width.dilation);
}

INLINE bool is_in_image(const UnfoldArguments* u, const Place window, const Place tap) {
  return (window.row + tap.row < (uint)u->height.input) &
         (window.column + tap.column < (uint)u->width.input) &
         (UNFOLDS < 3 || window.plane + tap.plane < (uint)u->depth.input);
}

INLINE global const uchar* pixel_at(const UnfoldArguments* u, global const uchar* images,
                                    const Place window, const Place tap) {
  return images + (ulong)(window.pixel + tap.pixel) * (uint)(u->pixel_stride * BYTES(IN));
}
