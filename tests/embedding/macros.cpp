// The headers after other libraries' macros, which must all be left as they were. Only compiled.
#include <X11/Xlib.h>

#include <type_traits>
#include <vector>

// NOLINTBEGIN: as Qt and Windows define them
#define slots
#define signals public
#define emit
#define near
#define far
#define small char
#define foreach Q_FOREACH
#define forever for (;;)
#include <algorithm>
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
// NOLINTEND

#include <quoin/blas.hpp>
#include <quoin/dlpack.hpp>
#include <quoin/gguf.hpp>
#include <quoin/io.hpp>
#include <quoin/layers.hpp>
#include <quoin/safetensors.hpp>
#include <quoin/testing.hpp>
#include <quoin/tuning.hpp>

#if !defined(slots) || min(1, 2) != 1 || max(1, 2) != 2 || Complex != 0 || TileShape != 1 || \
    !defined(None)
#error "a macro was not put back"
#endif

using namespace std;
using namespace quoin;

static_assert(is_same_v<decltype(empty<float>({2, 3})), Tensor<float>>);
static_assert(is_same_v<decltype(empty<int>({2, 3})), Tensor<int>>);
static_assert(is_same_v<decltype(empty<int64_t>({2, 3})), Tensor<int64_t>>);
