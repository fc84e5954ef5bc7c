/*
 * The common subset of C and OpenCL C that kernels are written in.
 *
 * A kernel is a plain function, which tools/embed_kernels.py wraps for each device:
 *
 *   ITEM_KERNEL void name(u32 item, ...)
 *       runs once per item, in any order, with no barriers.
 *   GROUP_KERNEL(lanes) void name(u32 group, [LOCAL Type *shared,] ...)
 *       runs once per group, on LANES cooperating work-items. LANES is `lanes` under GPU_SHAPE
 *       and 1 elsewhere, so loops are written `for (i = LANE; i < n; i += LANES)`.
 *
 * The other parameters are GLOBAL pointers, scalars, or structs of fixed-width scalars declared
 * in a header named *_types.h. A macro named *_PARAMETERS may stand for several.
 *
 * GPU_SHAPE is 1 on a GPU, and on a CPU device under gpuxml.gpu_shape. It is 0 on the host.
 */
#ifndef KERNELS_LIB_PRELUDE_H
#define KERNELS_LIB_PRELUDE_H

#include "kernels/lib/types.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/*
 * FUNCTION leaves inlining to the compiler; INLINE forces it, and OUTLINE forbids it. A GPU's
 * compiler inlines all that it may, and then takes minutes over a deep tree of calls.
 */
#define OUTLINE static __attribute__((noinline, unused))
#define FUNCTION static inline __attribute__((unused))
#define INLINE static inline __attribute__((always_inline, unused))
#define ITEM_KERNEL INLINE
#define GROUP_KERNEL(lanes) INLINE
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#ifdef __OPENCL_VERSION__

#pragma OPENCL FP_CONTRACT OFF
#define GLOBAL __global
#define LOCAL __local
#define CONSTANT __constant
#define TABLE __constant
#ifndef NULL
#define NULL 0
#endif

#define ATOMIC_ADD(p, v) atomic_add(p, v)
#define ATOMIC_OR(p, v) atomic_or(p, v)
#define ATOMIC_MIN(p, v) atomic_min(p, v)
#define ATOMIC_MAX(p, v) atomic_max(p, v)
#define ATOMIC_CAS(p, expected, v) atomic_cmpxchg(p, expected, v)
#define PEEK(p) (NVIDIA_GENERATION > 0 ? *(volatile GLOBAL const u32 *) (p) : 0)
#define IS_STOPPED(flag) (*(volatile GLOBAL const u32 *) (flag) != 0)
#define POPCOUNT64(x) ((u32) popcount((u64) (x)))
#define CLZ64(x) ((u32) clz((u64) (x)))
#define MUL_HIGH64(a, b) mul_hi((u64) (a), (u64) (b))

#else

#include <math.h>
#include <stddef.h>
#include <string.h>

#define GPU_SHAPE 0
#define GLOBAL
#define LOCAL
#define CONSTANT const
#define TABLE static const __attribute__((unused))

/*
 * Like OpenCL's, these return the old value and order nothing else. Most calls would change
 * nothing, and then only read, which leaves the cache line shared among the cores.
 */
#define HOST_ATOMIC(name, update)                                                                  \
	INLINE u32 name(u32 *p, u32 v)                                                                 \
	{                                                                                              \
		u32 old = __atomic_load_n(p, __ATOMIC_RELAXED);                                            \
		while ((update) != old && !__atomic_compare_exchange_n(                                    \
									  p, &old, update, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))  \
			;                                                                                      \
		return old;                                                                                \
	}
HOST_ATOMIC(ATOMIC_OR, old | v)
HOST_ATOMIC(ATOMIC_MIN, MIN(old, v))
HOST_ATOMIC(ATOMIC_MAX, MAX(old, v))

/*
 * Some value that a word has had, for one that starts at 0 and that others change by atomics.
 * OpenCL 1.2 has no atomic load, so a device whose plain loads are not known to do gives 0.
 */
#define PEEK(p) __atomic_load_n(p, __ATOMIC_RELAXED)

INLINE u32
ATOMIC_ADD(u32 *p, u32 v)
{
	return __atomic_fetch_add(p, v, __ATOMIC_RELAXED);
}

INLINE u32
ATOMIC_CAS(u32 *p, u32 expected, u32 v)
{
	__atomic_compare_exchange_n(p, &expected, v, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	return expected;
}

/*
 * Whether a kernel may return at once, since its call is over; see run_stop_flag(). The backend may
 * be the thread that runs the kernel, and then nothing else can notice a cancel.
 */
extern const volatile int *const host_interrupt_pending;
extern bool host_stop_if_cancelled(const u32 *flag);

INLINE bool
IS_STOPPED(const u32 *flag)
{
	return __atomic_load_n(flag, __ATOMIC_RELAXED) != 0 ||
		   (UNLIKELY(*host_interrupt_pending) && host_stop_if_cancelled(flag));
}

#if defined(__POPCNT__) || !defined(__x86_64__)
#define POPCOUNT64(x) ((u32) __builtin_popcountll(x))
#else
/* Baseline x86-64 has no popcnt, and the compiler's stand-in is a library call. */
INLINE u32
POPCOUNT64(u64 x)
{
	x -= (x >> 1) & 0x5555555555555555UL;
	x = (x & 0x3333333333333333UL) + ((x >> 2) & 0x3333333333333333UL);
	return (u32) ((((x + (x >> 4)) & 0x0F0F0F0F0F0F0F0FUL) * 0x0101010101010101UL) >> 56);
}
#endif

#define CLZ64(x) ((u32) __builtin_clzll(x))
#define MUL_HIGH64(a, b) ((u64) (((unsigned __int128) (a) * (b)) >> 64))

#endif

#if GPU_SHAPE
#define LANE ((u32) get_local_id(0))
#define LANES ((u32) get_local_size(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#else
#define LANE 0u
#define LANES 1u
#define BARRIER() ((void) 0)
#endif

/* CLZ64 and CTZ64 need a nonzero argument. Drivers that compile to SPIR may lack the builtin. */
#if GPU_SHAPE || defined(__SPIR__)
#define CTZ64(x) (63 - CLZ64((x) & (0 - (x))))
#else
#define CTZ64(x) ((u32) __builtin_ctzl(x))
#endif

/*
 * Asks a CPU for the memory some bytes after a pointer, which need not exist. What one kernel wrote
 * is seldom in the cache of the core that runs the next.
 */
#if GPU_SHAPE || defined(__SPIR__)
#define PREFETCH(pointer, bytes) ((void) 0)
#else
#define PREFETCH(pointer, bytes) __builtin_prefetch((const void *) ((size_t) (pointer) + (bytes)))
#endif
#define PREFETCH_AHEAD 2048

/* a + b, or NONE if that does not fit. */
INLINE u32
add_saturating(u32 a, u32 b)
{
	return a + b < a ? NONE : a + b;
}

/* The last i below n with starts[i] <= value, given ascending starts with starts[0] <= value. */
FUNCTION u32
find_owner(GLOBAL const u32 *starts, u32 n, u32 value)
{
	u32 low = 0;

	while (n > 1)
	{
		u32 half_n = n / 2;

		if (starts[low + half_n] <= value)
			low += half_n;
		n -= half_n;
	}
	return low;
}

#endif
