/*
 * Arithmetic on the two signed 16-bit halves of a word. Sums wrap around.
 *
 * NVIDIA's chips from Hopper on have an instruction for each of these functions (DPX), which OpenCL
 * C can reach only through assembly. The portable forms are slower than two plain ints would be;
 * see Run.prefers_halves.
 */
#ifndef KERNELS_LIB_HALVES_H
#define KERNELS_LIB_HALVES_H

#include "kernels/lib/prelude.h"

typedef u32 Halves;

INLINE Halves
halves_of(i32 low, i32 high)
{
	return ((u32) low & 0xFFFF) | (u32) high << 16;
}

/* Half 0 is the low one. */
INLINE i32
half_of(Halves halves, u32 which)
{
	return (i16) (halves >> 16 * which);
}

#if defined(NVIDIA_GENERATION) && NVIDIA_GENERATION >= 9

#define HALVES_INSTRUCTIONS(name, text)                                                            \
	INLINE Halves name(Halves a, Halves b, Halves c)                                               \
	{                                                                                              \
		Halves result;                                                                             \
		__asm__("{.reg .b32 t; " text "}" : "=r"(result) : "r"(a), "r"(b), "r"(c));                \
		return result;                                                                             \
	}
HALVES_INSTRUCTIONS(max_of_three, "max.s16x2 t, %1, %2; max.s16x2 %0, t, %3;")
HALVES_INSTRUCTIONS(add_and_max, "add.s16x2 t, %1, %2; max.s16x2 %0, t, %3;")
HALVES_INSTRUCTIONS(add_and_max_or_zero, "add.s16x2 t, %1, %2; max.s16x2.relu %0, t, %3;")

INLINE Halves
add_halves(Halves a, Halves b)
{
	Halves result;

	__asm__("add.s16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
	return result;
}

INLINE Halves
max_halves(Halves a, Halves b)
{
	Halves result;

	__asm__("max.s16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
	return result;
}

/*
 * Each digit of the selector names a byte of the result. With 8 added, it gives that byte's sign.
 */
INLINE Halves
halves_of_bytes(u32 low, u32 high, u32 byte)
{
	Halves result;

	__asm__("prmt.b32 %0, %1, %2, %3;"
			: "=r"(result)
			: "r"(low), "r"(high), "r"(0xC480 + 0x1111 * byte));
	return result;
}

#else

INLINE Halves
add_halves(Halves a, Halves b)
{
	return halves_of(half_of(a, 0) + half_of(b, 0), half_of(a, 1) + half_of(b, 1));
}

INLINE Halves
max_halves(Halves a, Halves b)
{
	return halves_of(MAX(half_of(a, 0), half_of(b, 0)), MAX(half_of(a, 1), half_of(b, 1)));
}

INLINE Halves
max_of_three(Halves a, Halves b, Halves c)
{
	return max_halves(max_halves(a, b), c);
}

/* The larger of a + b and c. */
INLINE Halves
add_and_max(Halves a, Halves b, Halves c)
{
	return max_halves(add_halves(a, b), c);
}

INLINE Halves
add_and_max_or_zero(Halves a, Halves b, Halves c)
{
	return max_halves(add_and_max(a, b, c), 0);
}

/* The same signed byte of each of two words. */
INLINE Halves
halves_of_bytes(u32 low, u32 high, u32 byte)
{
	return halves_of((i8) (low >> 8 * byte), (i8) (high >> 8 * byte));
}

#endif

#endif
