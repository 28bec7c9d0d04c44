// A pool or a depthwise convolution, as OPERATION says. A work-item takes VECTOR channels of one
// pixel of the result. Its neighbours have the next channels if CHANNELS_ARE_NEARER, and else the
// next pixels; then it reads channel by channel, and any past the last repeat that one.
#include "ops/activation.cl"
#include "ops/range.cl"
#include "ops/window_axis.cl"

#define MAX_POOL 0
#define AVERAGE_POOL 1
#define DEPTHWISE 2

// Strides are of the batch, the channels, and then the window's axes.
SHARED typedef struct {
  WindowArguments depth;
  WindowArguments height;
  WindowArguments width;
  long batch;
  long channels;
  long out_origin;
  long out_strides[5];
  long x_origin;
  long x_strides[5];
  long weight_origin;
  long bias_origin;
} SlidingArguments;

// The taps that are inside the image, where the first tap is, and the count that a mean divides by.
typedef struct {
  int begin;
  int end;
  int start;
  int counted;
} Taps;

INLINE int taps_before(const WindowArguments axis, const int start, const int limit) {
  const int room = max(limit - start, 0);
  return min(DILATES ? CEIL_DIV(room, (int)axis.dilation) : room, (int)axis.taps);
}

INLINE Taps taps_at(const WindowArguments axis, const int at) {
  const int start = at * (int)axis.stride - (int)axis.before;
  const int begin = taps_before(axis, start, 0), end = taps_before(axis, start, axis.input);
  return (Taps){begin, end, start,
                COUNTS_PADDING ? taps_before(axis, start, axis.input + axis.after) : end - begin};
}

INLINE void load_channels(real* values, global const uchar* from, const long first,
                          const long stride, const int channels) {
  const Pack pack = CHANNELS_ARE_NEARER ? load_pack(TYPE, VECTOR, from, first) : zero_pack();
  UNROLL
  for (int v = 0; v < VECTOR; ++v) {
    values[v] = CHANNELS_ARE_NEARER ? value_at(TYPE, pack, v)
                                    : load_value(TYPE, from, first + min(v, channels - 1) * stride);
  }
}

KERNEL void window(global uchar* out, global const uchar* x, global const uchar* weight,
                   global const uchar* bias, const SlidingArguments p) {
  long image = get_global_id(0);
  long channel = CHANNELS_ARE_NEARER ? take_digit(&image, p.channels / VECTOR) * VECTOR : 0;
  const int column = take_digit(&image, p.width.output), row = take_digit(&image, p.height.output),
            plane = take_digit(&image, p.depth.output);
  if (!CHANNELS_ARE_NEARER) channel = take_digit(&image, CEIL_DIV(p.channels, VECTOR)) * VECTOR;
  if (image >= p.batch) return;
  const int channels = min(p.channels - channel, (long)VECTOR);
  const Taps deep = taps_at(p.depth, plane), down = taps_at(p.height, row),
             across = taps_at(p.width, column);

  // An average also sums its values shrunk, in case they overflow. A second pass for that would
  // take more registers.
  real totals[VECTOR], errors[VECTOR], shrunk[VECTOR], shrunk_errors[VECTOR];
  UNROLL
  for (int v = 0; v < VECTOR; ++v) {
    totals[v] = OPERATION == MAX_POOL ? -INFINITY : 0;
    errors[v] = shrunk[v] = shrunk_errors[v] = 0;
  }
  for (int d = deep.begin; d < deep.end; ++d) {
    for (int h = down.begin; h < down.end; ++h) {
      const long line = p.x_origin + image * p.x_strides[0] + channel * p.x_strides[1] +
                        (deep.start + d * p.depth.dilation) * p.x_strides[2] +
                        (down.start + h * p.height.dilation) * p.x_strides[3];
      for (int w = across.begin; w < across.end; ++w) {
        real values[VECTOR], weights[VECTOR];
        load_channels(values, x, line + (across.start + w * p.width.dilation) * p.x_strides[4],
                      p.x_strides[1], channels);
        if (OPERATION == DEPTHWISE)
          load_channels(
              weights, weight,
              p.weight_origin + ((d * p.height.taps + h) * p.width.taps + w) * p.channels + channel,
              1, channels);
        UNROLL
        for (int v = 0; v < VECTOR; ++v) {
          const real value = values[v], term = OPERATION == DEPTHWISE ? value * weights[v] : value;
          if (OPERATION == MAX_POOL) {
            totals[v] = value > totals[v] || isnan(value) ? value : totals[v];
          } else if (IS_STEADY) {
            add_steadily(&totals[v], &errors[v], term);
          } else if (IS_LONG) {
            add_compensated(&totals[v], &errors[v], term);
          } else {
            totals[v] += term;
          }
          if (OPERATION == AVERAGE_POOL && IS_LONG)
            add_steadily(&shrunk[v], &shrunk_errors[v], value * SHRINK);
          if (OPERATION == AVERAGE_POOL && !IS_LONG) shrunk[v] += value * SHRINK;
        }
      }
    }
  }

  const long first = p.out_origin + image * p.out_strides[0] + channel * p.out_strides[1] +
                     plane * p.out_strides[2] + row * p.out_strides[3] + column * p.out_strides[4];
  Pack results = zero_pack();
  real biases[VECTOR];
  if (HAS_BIAS) load_channels(biases, bias, p.bias_origin + channel, 1, channels);
  UNROLL
  for (int v = 0; v < VECTOR; ++v) {
    real result = IS_LONG && !IS_STEADY && isfinite(totals[v]) ? totals[v] + errors[v] : totals[v];
    if (OPERATION == AVERAGE_POOL) {
      const bool is_lost = !isfinite(result);
      result = is_lost ? shrunk[v] : result;
      result /= (real)deep.counted * down.counted * across.counted;
      result = is_lost ? result * GROW : result;
    }
    result = activate(HAS_BIAS ? result + biases[v] : result);
    if (CHANNELS_ARE_NEARER) set_value(TYPE, &results, v, result);
    if (!CHANNELS_ARE_NEARER && v < channels)
      store_value(TYPE, out, first + v * p.out_strides[1], result);
  }
  if (CHANNELS_ARE_NEARER) store_pack(TYPE, VECTOR, out, first, results);
}
