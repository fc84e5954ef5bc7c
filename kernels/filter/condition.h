/*
 * Evaluates a condition on a formed tuple.
 *
 * A test that the kernel cannot finish does not spoil the whole condition: each value is a range of
 * truths, and "unsure AND false" is still false. A program that is to search for keywords includes
 * kernels/match/finder.h before this file.
 */
#ifndef KERNELS_FILTER_CONDITION_H
#define KERNELS_FILTER_CONDITION_H

#include "kernels/filter/compare.h"

/* One work-item goes through a text, so a longer one is left to the backend. */
#define LONGEST_SEARCHED (256 * 1024)

/* Matching a pattern can take the product of the two lengths; it gets this many steps a byte. */
#define LIKE_STEPS_PER_BYTE 4

/* The truth is between these two. */
typedef struct Truth
{
	u32 least;
	u32 most;
} Truth;

INLINE Truth
truth_between(u32 least, u32 most)
{
	Truth truth = {least, most};

	return truth;
}

#define TRUTH_OF(condition)                                                                        \
	((condition) ? truth_between(TRUTH_TRUE, TRUTH_TRUE) : truth_between(TRUTH_FALSE, TRUTH_FALSE))
#define TRUTH_UNSURE truth_between(TRUTH_FALSE, TRUTH_TRUE)

INLINE u32
next_character(GLOBAL const u8 *text, u32 at, u32 size, bool is_utf8)
{
	for (at++; is_utf8 && at < size && (text[at] & 0xC0) == 0x80;)
		at++;
	return at;
}

/*
 * Only the latest % ever has to take more of the text, so one place to go back to is enough. The
 * compiler has seen to it that the pattern does not end in a backslash.
 */
FUNCTION Truth
match_like(GLOBAL const u8 *text, u32 size, GLOBAL const u8 *pattern, u32 length, bool is_utf8)
{
	u32 t = 0, p = 0, back_t = 0, back_p = NONE;

	for (u32 steps = LIKE_STEPS_PER_BYTE * (size + length + 1); steps > 0; steps--)
	{
		u32 c = p < length ? pattern[p] : 0;
		u32 is_escaped = c == '\\';

		if (c == '%')
		{
			if (++p == length)
				return TRUTH_OF(true);
			back_p = p;
			back_t = t;
		}
		else if (t >= size)
			return TRUTH_OF(p == length);
		else if (c == '_')
		{
			t = next_character(text, t, size, is_utf8);
			p++;
		}
		else if (p < length && pattern[p + is_escaped] == text[t])
		{
			t++;
			p += 1 + is_escaped;
		}
		else if (back_p == NONE)
			return TRUTH_OF(false);
		else
		{
			t = back_t = next_character(text, back_t, size, is_utf8);
			p = back_p;
		}
	}
	return TRUTH_UNSURE;
}

FUNCTION Truth
find_keyword(GLOBAL const u8 *tuple, Attribute value, GLOBAL const u8 *image,
			 GLOBAL const u8 *shape)
{
#ifdef KERNELS_MATCH_FINDER_H
	TextSpan span = {value.at, value.at + value.size};
	Finder finder;

	finder_init(&finder, (GLOBAL const Edge *) image, *(GLOBAL const SetShape *) shape, tuple,
				NULL);
	finder_enter(&finder, span, span.begin, span.end);
	while (next_start(&finder))
		if (next_keyword(&finder))
			return TRUTH_OF(true);
	return TRUTH_OF(false);
#else
	return TRUTH_UNSURE;
#endif
}

/* The first of `count` ascending constants that is not less than the value, and how it stands. */
FUNCTION u32
search_constants(GLOBAL const u8 *program, GLOBAL const ConditionConstant *constants, u32 count,
				 u32 ordering, GLOBAL const u8 *value, u32 size, u32 *order)
{
	u32 low = 0;

	*order = ORDER_GREATER;
	while (low < count)
	{
		u32 middle = low + (count - low) / 2;
		u32 found = compare_values(ordering, value, size, program + constants[middle].at,
								   constants[middle].size);

		if (found == ORDER_GREATER)
			low = middle + 1;
		else
		{
			count = middle;
			*order = found;
		}
	}
	return low;
}

FUNCTION Truth
test_length(GLOBAL const u8 *text, u32 size, ConditionStep step, i64 other)
{
	i64 length = size;

	for (u32 i = 0; step.ordering != 0 && i < size; i++)
		length -= (text[i] & 0xC0) == 0x80;
	return TRUTH_OF((ORDER_OF(length, other) & step.argument) != 0);
}

FUNCTION Truth
test_two_attributes(ConditionStep step, GLOBAL const u8 *tuple, Attribute a, Attribute b)
{
	if (a.state == ATTRIBUTE_NULL || b.state == ATTRIBUTE_NULL)
		return truth_between(TRUTH_NULL, TRUTH_NULL);
	if (a.state != ATTRIBUTE_PLAIN || b.state != ATTRIBUTE_PLAIN ||
		MAX(a.size, b.size) > LONGEST_SEARCHED)
		return TRUTH_UNSURE;

	u32 order = compare_values(step.ordering, tuple + a.at, a.size, tuple + b.at, b.size);

	return TRUTH_OF((order & step.argument) != 0);
}

FUNCTION Truth
test_attribute(GLOBAL const u8 *program, ConditionStep step, GLOBAL const u8 *tuple,
			   Attribute value)
{
	GLOBAL const ConditionConstant *constants =
		(GLOBAL const ConditionConstant *) (program + step.constants);
	bool is_list = step.operation == CONDITION_IN;
	u32 order;

	if (value.state == ATTRIBUTE_OPAQUE)
		return TRUTH_UNSURE;
	if (step.operation == CONDITION_IS_NULL)
		return TRUTH_OF(value.state == ATTRIBUTE_NULL);
	if (value.state == ATTRIBUTE_NULL)
		return truth_between(TRUTH_NULL, TRUTH_NULL);
	if (is_list || step.operation == CONDITION_COMPARE)
	{
		if (step.ordering == ORDERING_PADDED && value.size > LONGEST_SEARCHED)
			return TRUTH_UNSURE;
		search_constants(program, constants, is_list ? step.argument : 1, step.ordering,
						 tuple + value.at, value.size, &order);
		return TRUTH_OF((order & (is_list ? ORDER_EQUAL : step.argument)) != 0);
	}
	if (value.size > LONGEST_SEARCHED)
		return TRUTH_UNSURE;
	if (step.operation == CONDITION_LENGTH)
		return test_length(tuple + value.at, value.size, step,
						   load_signed(program + constants->at, constants->size));
	if (step.operation == CONDITION_LIKE)
		return match_like(tuple + value.at, value.size, program + constants->at, constants->size,
						  step.argument != 0);
	return find_keyword(tuple, value, program + constants->at, program + step.argument);
}

/* Replaces the two values on top of a stack with the lesser or the greater. */
INLINE u64
combine_top(u64 stack, bool is_and)
{
	u64 a = stack & 3;
	u64 b = stack >> 2 & 3;

	return stack >> 4 << 2 | (is_and ? MIN(a, b) : MAX(a, b));
}

FUNCTION Truth
condition_evaluate(GLOBAL const u8 *program, GLOBAL const u8 *tuple, u32 length)
{
	ConditionHeader header = *(GLOBAL const ConditionHeader *) program;
	GLOBAL const u32 *storages = (GLOBAL const u32 *) (program + header.storages);
	u64 least = 0, most = 0;

	for (u32 i = 0; i < header.step_count; i++)
	{
		ConditionStep step = ((GLOBAL const ConditionStep *) (program + header.steps))[i];
		Truth truth = TRUTH_UNSURE;

		if (step.operation <= CONDITION_OR)
		{
			least = combine_top(least, step.operation == CONDITION_AND);
			most = combine_top(most, step.operation == CONDITION_AND);
			continue;
		}
		if (step.operation == CONDITION_NOT)
		{
			truth = truth_between(TRUTH_TRUE - (u32) (most & 3), TRUTH_TRUE - (u32) (least & 3));
			least >>= 2;
			most >>= 2;
		}
		else if (step.operation == CONDITION_NULL)
			truth = truth_between(TRUTH_NULL, TRUTH_NULL);
		else if (step.operation == CONDITION_COMPARE_TWO)
			truth = test_two_attributes(step, tuple,
										attribute_find(tuple, length, storages, step.attribute),
										attribute_find(tuple, length, storages, step.constants));
		else if (step.operation != CONDITION_UNSURE)
			truth = test_attribute(program, step, tuple,
								   attribute_find(tuple, length, storages, step.attribute));
		least = least << 2 | truth.least;
		most = most << 2 | truth.most;
	}
	return truth_between((u32) least & 3, (u32) most & 3);
}

#endif
