// The few OpenCL built-ins that the compiled kernels call. A driver has its own; clang has
// none.
#define asm __asm__
#define BUILTIN __attribute__((overloadable, always_inline))

#ifdef __AMDGPU__
BUILTIN size_t get_local_id(uint axis) { return __builtin_amdgcn_workitem_id_x(); }
BUILTIN size_t get_group_id(uint axis) { return __builtin_amdgcn_workgroup_id_x(); }
BUILTIN void barrier(cl_mem_fence_flags flags) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
BUILTIN float rsqrt(float x) { return __builtin_amdgcn_rsqf(x); }
BUILTIN float exp(float x) { return __builtin_amdgcn_exp2f(x * 1.442695f); }
#else
BUILTIN size_t get_local_id(uint axis) { return __nvvm_read_ptx_sreg_tid_x(); }
BUILTIN size_t get_group_id(uint axis) { return __nvvm_read_ptx_sreg_ctaid_x(); }
BUILTIN size_t get_num_groups(uint axis) { return __nvvm_read_ptx_sreg_nctaid_x(); }
BUILTIN void barrier(cl_mem_fence_flags flags) { __nvvm_bar_sync(0); }
BUILTIN float exp(float x) { return __nvvm_ex2_approx_f(x * 1.442695f); }
BUILTIN float rsqrt(float x) { return __nvvm_rsqrt_approx_f(x); }
#endif
// A value that the compiler cannot know.
BUILTIN size_t get_global_offset(uint axis) { return *(volatile global size_t*)8; }
BUILTIN size_t get_global_id(uint axis) { return get_group_id(0) * 256 + get_local_id(0); }
#define VECTOR_ACCESS(type, n)                                      \
  BUILTIN type##n vload##n(size_t i, const private type* from) {    \
    type##n all;                                                    \
    for (int j = 0; j < n; ++j) all[j] = from[i * n + j];           \
    return all;                                                     \
  }                                                                 \
  BUILTIN void vstore##n(type##n all, size_t i, private type* to) { \
    for (int j = 0; j < n; ++j) to[i * n + j] = all[j];             \
  }
VECTOR_ACCESS(float, 4)
VECTOR_ACCESS(float, 8)
BUILTIN int min(int a, int b) { return a < b ? a : b; }
BUILTIN long min(long a, long b) { return a < b ? a : b; }
BUILTIN int max(int a, int b) { return a < b ? b : a; }
BUILTIN long max(long a, long b) { return a < b ? b : a; }
BUILTIN int clamp(int x, int low, int high) { return x < low ? low : min(x, high); }
BUILTIN int isnan(float x) { return x != x; }
BUILTIN ulong upsample(uint high, uint low) { return (ulong)high << 32 | low; }
BUILTIN float vload_half(size_t i, const private half* from) {
  return __builtin_load_halff(from + i);
}
BUILTIN void vstore_half_rte(float x, size_t i, private half* to) {
  __builtin_store_halff(x, to + i);
}
BUILTIN long clamp(long x, long low, long high) { return x < low ? low : min(x, high); }
BUILTIN float fmax(float a, float b) { return __builtin_fmaxf(a, b); }
BUILTIN float fabs(float x) { return __builtin_fabsf(x); }
BUILTIN int isfinite(float x) { return __builtin_isfinite(x); }
BUILTIN int atomic_min(local int* at, int x) { return __sync_fetch_and_min(at, x); }
BUILTIN int atomic_max(local int* at, int x) { return __sync_fetch_and_max(at, x); }

BUILTIN uint min(uint a, uint b) { return a < b ? a : b; }
BUILTIN uint max(uint a, uint b) { return a < b ? b : a; }

BUILTIN int atomic_cmpxchg(global int* at, int old, int x) {
  return __sync_val_compare_and_swap(at, old, x);
}
BUILTIN uint clz(uint x) { return x == 0 ? 32 : __builtin_clz(x); }
