/*
 * Arithmetic on a Vector of Element, an integer type of ELEMENT_BYTES that the includer defines.
 *
 * On a GPU, or without ELEMENT_BYTES, a Vector is one Element. + - & | ^ ~ << >> work on either,
 * provided that a scalar operand other than a shift count goes through splat().
 */
#ifndef KERNELS_DIAGONAL_VECTOR_H
#define KERNELS_DIAGONAL_VECTOR_H

#include "kernels/diagonal/schedule_types.h"
#include "kernels/lib/prelude.h"

#if GPU_SHAPE || !defined(ELEMENT_BYTES)
#define VECTOR_LANES 1
#elif defined(__OPENCL_VERSION__)
#define VECTOR_LANES (CPU_VECTOR_BYTES / ELEMENT_BYTES)
#elif defined(HOST_AVX2)
#define VECTOR_LANES (HOST_VECTOR_BYTES(1) / ELEMENT_BYTES)
#else
#define VECTOR_LANES (HOST_VECTOR_BYTES(0) / ELEMENT_BYTES)
#endif

/* Arrays stay in registers only if the loops over them are unrolled. */
#if defined(__OPENCL_VERSION__) || defined(__clang__)
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#define ROLLED _Pragma("GCC unroll 1")
#endif

#if VECTOR_LANES == 1

typedef Element Vector;
typedef bool Mask;

#define LANE_OF(vector, lane) (vector)
#define splat(x) ((Element) (x))
#define is_less(a, b) ((a) < (b))
#define is_equal(a, b) ((a) == (b))
#define choose(mask, a, b) ((mask) ? (a) : (b))
#define any_lane(mask) (mask)

#else

#ifdef __OPENCL_VERSION__
typedef Element Vector __attribute__((ext_vector_type(VECTOR_LANES)));
#define splat(x) ((Vector) ((Element) (x)))
#else
typedef Element Vector __attribute__((vector_size(VECTOR_LANES * ELEMENT_BYTES)));
#define splat(x) ((Vector){0} + (Element) (x))
#endif

typedef Vector Mask;

#define LANE_OF(vector, lane) ((vector)[lane])
#define is_less(a, b) as_mask((a) < (b))
#define is_equal(a, b) as_mask((a) == (b))

#ifdef __OPENCL_VERSION__
#define as_mask(comparison) __builtin_astype(comparison, Mask)
#else
#define as_mask(comparison) ((Mask) (comparison))
#endif

INLINE Vector
choose(Mask mask, Vector a, Vector b)
{
	return (a & mask) | (b & ~mask);
}

INLINE bool
any_lane(Mask mask)
{
#if defined(__clang__) && __clang_major__ >= 14 && !defined(__SPIR__)
	return __builtin_reduce_or(mask) != 0;
#else
	union
	{
		Mask mask;
		u64 words[sizeof(Mask) / 8];
	} view = {mask};
	u64 all = 0;

	for (u32 i = 0; i < sizeof(Mask) / 8; i++)
		all |= view.words[i];
	return all != 0;
#endif
}

#endif

/* What x86's instructions for bytes take. */
#if VECTOR_LANES > 1
typedef char Chars __attribute__((vector_size(16)));
#endif

/* gcc does not see that the portable forms are these instructions. */
#if VECTOR_LANES > 1 && defined(HOST_AVX2) && !defined(__clang__)
#define AVX2_ELEMENT_BYTES ELEMENT_BYTES
typedef char WideChars __attribute__((vector_size(32)));
typedef int WideInts __attribute__((vector_size(32)));
#else
#define AVX2_ELEMENT_BYTES 0
#endif

INLINE Vector
larger(Vector a, Vector b)
{
#if AVX2_ELEMENT_BYTES == 1
	return (Vector) __builtin_ia32_pmaxsb256((WideChars) a, (WideChars) b);
#elif AVX2_ELEMENT_BYTES == 2
	return __builtin_ia32_pmaxsw256(a, b);
#elif AVX2_ELEMENT_BYTES == 4
	return (Vector) __builtin_ia32_pmaxsd256((WideInts) a, (WideInts) b);
#elif VECTOR_LANES == 8 && ELEMENT_BYTES == 2 && defined(__SSE2__) && !defined(__clang__)
	return __builtin_ia32_pmaxsw128(a, b);
#else
	return choose(is_less(a, b), b, a);
#endif
}

INLINE Vector
smaller(Vector a, Vector b)
{
#if AVX2_ELEMENT_BYTES == 4
	return (Vector) __builtin_ia32_pminsd256((WideInts) a, (WideInts) b);
#else
	return choose(is_less(a, b), a, b);
#endif
}

#endif
