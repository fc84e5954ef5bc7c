/*
 * Tridiagonal systems by cyclic reduction. Each stage on the way down removes every other unknown;
 * each on the way up finds them again. Further stages check every equation, and gather the worst.
 *
 * A small residual proves little when the matrix is nearly singular. So a second right-hand side,
 * the sums of the rows' magnitudes, goes through the same steps with every term made positive. Its
 * solution bounds the condition number from above.
 */
#include "kernels/diagonal/tridiagonal_types.h"

/* The program has to build on a device without doubles, though it is never run there. */
#if defined(__OPENCL_VERSION__) && !defined(cl_khr_fp64)
typedef float Real;
#else
#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef double Real;
#endif

/*
 * An equation, scaled to a diagonal of 1. Once its unknown is found, that replaces `rhs`.
 * After the equations comes a Value for each group of them: the largest residual in `lower`, the
 * largest unknown in `rhs`, and the largest bound.
 */
typedef struct __attribute__((aligned(16))) Value
{
	Real lower;
	Real upper;
	Real rhs;
	Real bound;
} Value;

typedef TridiagonalParameters Parameters;
typedef u8 Result;

#define DIAGONAL diagonal_tridiagonal
#define LOCAL_BYTES 32768

#include "kernels/diagonal/problem.h"

/* A cell gathers 2^GATHER_BITS checks. */
#define GATHER_BITS 3

#define ROUNDING 0x1p-53
#define MAX_RESIDUAL 1e-10
#define MAX_ERROR 1e-3

enum
{
	READ,
	REDUCE,
	SUBSTITUTE,
	CHECK,
	GATHER,
	JUDGE
};

INLINE u32
check_count(const Problem *problem)
{
	return divide_up(problem->size, 1 << GATHER_BITS);
}

INLINE u32
reductions(const Problem *problem)
{
	return log2_up(problem->size + 1) - 1;
}

INLINE u64
state_size(const Problem *problem)
{
	return problem->size + check_count(problem);
}

INLINE u32
stage_count(const Problem *problem)
{
	return 2 * reductions(problem) + divide_up(log2_up(check_count(problem)), GATHER_BITS) + 3;
}

/* A stage works on Values that lie 2^level apart. */
INLINE Stage
stage_of(const Problem *problem, u32 number)
{
	u32 depth = reductions(problem);
	Stage stage = {.width = problem->size, .cost = 5, .kind = READ};

	if (number + 1 == stage_count(problem))
	{
		stage.kind = JUDGE;
		stage.width = 1;
	}
	else if (number > 2 * depth + 1)
	{
		stage.kind = GATHER;
		stage.level = (number - 2 * depth - 2) * GATHER_BITS;
		stage.width = ((check_count(problem) - 1) >> stage.level >> GATHER_BITS) + 1;
	}
	else if (number == 2 * depth + 1)
	{
		stage.kind = CHECK;
		stage.width = check_count(problem);
		stage.cost <<= GATHER_BITS;
	}
	else if (number > depth)
	{
		stage.kind = SUBSTITUTE;
		stage.level = 2 * depth - number;
		stage.width = ((problem->size >> stage.level) + 1) / 2;
	}
	else if (number > 0)
	{
		stage.kind = REDUCE;
		stage.level = number - 1;
		stage.width = problem->size >> number;
	}
	return stage;
}

INLINE Value
scaled(Value equation, Real diagonal)
{
	Real inverse = 1 / diagonal;
	Value result = {equation.lower * inverse, equation.upper * inverse, equation.rhs / diagonal,
					equation.bound * fabs(inverse)};

	return result;
}

INLINE Value
given_equation(const Problem *problem, u32 i, Real *diagonal)
{
	GLOBAL const Real *numbers = (GLOBAL const Real *) problem->input + problem->tasks->input + i;
	u32 pitch = problem->parameters.pitch;
	Value equation = {i > 0 ? numbers[0] : 0, i + 1 < problem->size ? numbers[2 * pitch] : 0,
					  numbers[3 * pitch], 0};

	*diagonal = numbers[pitch];
	equation.bound = fabs(equation.lower) + fabs(*diagonal) + fabs(equation.upper);
	return equation;
}

/* An index before the first has wrapped round, and so lies past the last too. */
INLINE Value
neighbour(const Problem *problem, u32 i)
{
	Value none = {0, 0, 0, 0};

	return i < problem->size ? load(problem, i) : none;
}

/* Takes the neighbours' right-hand sides, or their unknowns, out of an equation. */
INLINE Value
without(Value equation, Value before, Value after)
{
	equation.rhs -= equation.lower * before.rhs + equation.upper * after.rhs;
	equation.bound += fabs(equation.lower) * before.bound + fabs(equation.upper) * after.bound;
	return equation;
}

INLINE void
reduce(const Problem *problem, u32 i, u32 span)
{
	Value before = load(problem, i - span);
	Value after = neighbour(problem, i + span);
	Value equation = without(load(problem, i), before, after);
	Real diagonal = 1 - (equation.lower * before.upper + equation.upper * after.lower);

	equation.lower *= -before.lower;
	equation.upper *= -after.upper;
	store(problem, i, scaled(equation, diagonal));
}

/* A NaN, once met, stays. */
INLINE Real
worse(Real a, Real b)
{
	return b > a || isnan(b) ? b : a;
}

INLINE Value
worst_of(Value worst, Real residual, Real unknown, Real bound)
{
	Value result = {worse(worst.lower, residual), 0, worse(worst.rhs, unknown),
					worse(worst.bound, bound)};

	return result;
}

/* A group's equations lie far apart on a GPU, so that neighbouring cells read neighbouring ones. */
INLINE void
check(const Problem *problem, u32 group)
{
	GLOBAL Real *solution = (GLOBAL Real *) problem->output + problem->tasks->output;
	Value worst = {0, 0, 0, 0};

	for (u32 k = 0; k < 1 << GATHER_BITS; k++)
	{
		u32 i = GPU_SHAPE ? group + k * check_count(problem) : (group << GATHER_BITS) + k;
		Real diagonal;

		if (i >= problem->size)
			break;

		Value given = given_equation(problem, i, &diagonal);
		Value found = load(problem, i);
		Real rest = without(given, neighbour(problem, i - 1), neighbour(problem, i + 1)).rhs;

		/* Adding 0 makes -0 plain. */
		solution[i] = found.rhs + 0;
		worst = worst_of(worst, fabs(rest - diagonal * found.rhs) / given.bound, fabs(found.rhs),
						 found.bound);
	}
	store(problem, problem->size + group, worst);
}

INLINE void
gather(const Problem *problem, u32 first, u32 span)
{
	Value worst = {0, 0, 0, 0};

	for (u32 k = 0; k < 1 << GATHER_BITS && first + k * span < check_count(problem); k++)
	{
		Value other = load(problem, problem->size + first + k * span);

		worst = worst_of(worst, other.lower, other.rhs, other.bound);
	}
	store(problem, problem->size + first, worst);
}

INLINE Result
judge(Value worst)
{
	Real residual = worst.lower == 0 ? 0 : worst.lower / worst.rhs;

	if (!(worst.bound * ROUNDING <= MAX_ERROR))
		return SYSTEM_SINGULAR;
	return isfinite(worst.rhs) && residual <= MAX_RESIDUAL && worst.bound * residual <= MAX_ERROR
			   ? SYSTEM_SOLVED
			   : SYSTEM_INACCURATE;
}

INLINE void
cell(const Problem *problem, const Stage *stage, u32 index)
{
	u32 span = 1u << stage->level;
	u32 odd = (2 * index + 1) * span - 1;

	if (stage->kind == READ)
	{
		Real diagonal;
		Value equation = given_equation(problem, index, &diagonal);

		store(problem, index, scaled(equation, diagonal));
	}
	else if (stage->kind == REDUCE)
		reduce(problem, odd + span, span);
	else if (stage->kind == SUBSTITUTE)
		store(problem, odd,
			  without(load(problem, odd), neighbour(problem, odd - span),
					  neighbour(problem, odd + span)));
	else if (stage->kind == CHECK)
		check(problem, index);
	else if (stage->kind == GATHER)
		gather(problem, index * span << GATHER_BITS, span);
	else
		problem->results[problem->tasks->number] = judge(load(problem, problem->size));
}

#include "kernels/diagonal/schedule.h"
