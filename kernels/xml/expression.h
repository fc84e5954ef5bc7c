/* Evaluates predicates, and the expressions of columns. */
#ifndef KERNELS_XML_EXPRESSION_H
#define KERNELS_XML_EXPRESSION_H

#include "kernels/xml/sets.h"

/* Bit i of each word belongs to instruction i. */
typedef struct Results
{
	u64 values;
	u64 doubts;
} Results;

/* Goes through an operand's values: one, except for OPERAND_NODES. */
typedef struct Values
{
	Matches matches;
	Cursor current;
	bool finished;
	bool doubt; /* about the current value, or at the end about there being no more */
} Values;

INLINE void
values_begin(Values *v, GLOBAL const XmlOperand *operand, u32 context)
{
	matches_begin(&v->matches, operand->path, context);
	v->finished = false;
}

/* The position that a TASK_RANK gives an item. */
INLINE u32
rank_of(const Tree *t, u32 plane, u32 item)
{
	return is_document(t, item) ? 1 : *plane_word(t, plane, item);
}

/* The values of count() and last(). */
INLINE u32
count_matches(const Tree *t, GLOBAL const XmlOperand *operand, Matches *matches, u32 first)
{
	u32 anchor = summarized_anchor(t, operand->path, matches->context);
	u32 count = 0;

	if (anchor != NONE && first != NONE)
	{
		u32 summary = t->branches[operand->path.first].summary;

		if (operand->kind == OPERAND_COUNT)
			return *plane_word(t, summary + SUMMARY_COUNT, anchor);
		return rank_of(t, operand->index, *plane_word(t, summary + SUMMARY_LAST, anchor));
	}
	for (; first != NONE; first = next_match(t, matches))
		count++;
	return count;
}

/* Returns false after the last value. */
OUTLINE bool
next_value(const Tree *t, GLOBAL const XmlOperand *operand, const Results *results, Values *v)
{
	u32 kind = operand->kind;
	u32 context = v->matches.context;

	v->doubt = false;
	if (v->finished)
		return false;
	v->finished = kind != OPERAND_NODES;
	if (kind == OPERAND_TEXT)
		v->current = string_cursor(t, operand->text);
	else if (kind == OPERAND_POSITION)
		v->current = number_cursor(rank_of(t, operand->index, context));
	else if (kind == OPERAND_RESULT)
	{
		bool holds = (results->values >> operand->index) & 1;
		u64 word = holds ? WORD3('t', 'r', 'u') | (u64) 'e' << 24
						 : WORD3('f', 'a', 'l') | WORD3('s', 'e', 0) << 24;

		v->current = word_cursor(operand->as_word ? word : (u64) '0' + holds);
		v->doubt = (results->doubts >> operand->index) & 1;
	}
	else
	{
		u32 item = next_match(t, &v->matches);
		bool counts = kind == OPERAND_COUNT || kind == OPERAND_LAST;

		if (item == NONE || counts || pick_may_change(operand->path))
			v->doubt = rely_on(t, operand->path, context, false);
		if (counts)
			v->current = number_cursor(count_matches(t, operand, &v->matches, item));
		else if (item == NONE)
		{
			v->current = word_cursor(0);
			return kind != OPERAND_NODES;
		}
		else if (kind == OPERAND_NODES || kind == OPERAND_FIRST)
		{
			v->current = value_of(t, item);
			v->doubt |= rely_on_value(t, item, context);
		}
		else
		{
			Name name = name_of(t, item);

			v->current = cursor_over(t->text, kind == OPERAND_NAME ? name.begin : name.local_begin,
									 name.end, READ_PLAIN);
		}
	}
	v->current.normalize = operand->normalize;
	return true;
}

INLINE bool
pair_holds(GLOBAL const XmlInstruction *instruction, Cursor left, Cursor right)
{
	u32 outcome;

	switch (instruction->operation)
	{
		case OPERATION_NOT_EMPTY:
			return next_byte(&left) != TEXT_END;
		case OPERATION_CONTAINS:
			return contains_text(left, right);
		case OPERATION_COMPARE_NUMBERS:
			outcome = number_outcome(read_number(left), read_number(right));
			break;
		default:
			outcome = begins_with(left, right, instruction->operation != OPERATION_STARTS_WITH)
						  ? OUTCOME_EQUAL
						  : OUTCOME_UNORDERED;
	}
	return (instruction->outcomes & outcome) != 0;
}

/* Whether the instruction holds for some value on the left and some on the right. */
INLINE bool
any_pair_holds(const Tree *t, GLOBAL const XmlInstruction *instruction, const Results *results,
			   u32 context, bool *doubt)
{
	Values values[2];
	bool right_is_set = instruction->operands[1].kind == OPERAND_NODES;
	bool left_doubt = false;
	u32 left_count = 0;
	u32 side = 0;

	/* Two nested loops, folded so that a device's compiler inlines next_value() once. */
	values_begin(&values[0], &instruction->operands[0], context);
	for (;;)
	{
		/* A single value on the right is worked out only for the first on the left. */
		bool more = (side == 1 && !right_is_set && left_count > 1) ||
					next_value(t, &instruction->operands[side], results, &values[side]);

		*doubt |= values[side].doubt;
		if (!more && side == 0)
			return false;
		if (side == 0)
		{
			bool holds;

			if (++left_count == SMALL_SET && right_is_set &&
				instruction->operands[1].path.pick == 0 &&
				compare_sets(t, instruction, context, &holds, doubt))
				return holds;
			left_doubt = values[0].doubt;
			values_begin(&values[1], &instruction->operands[1], context);
		}
		else if (more && pair_holds(instruction, values[0].current, values[1].current))
		{
			*doubt = left_doubt || values[1].doubt;
			return true;
		}
		side = side == 0 || (more && right_is_set);
	}
}

/* Whether a path has a match, or one after the context. */
INLINE bool
has_match(const Tree *t, GLOBAL const XmlInstruction *instruction, u32 context, bool *doubt)
{
	XmlPath path = instruction->operands[0].path;
	bool follows = instruction->operation == OPERATION_FOLLOWED;
	u32 anchor = follows ? summarized_anchor(t, path, context) : NONE;

	if (anchor != NONE)
	{
		u32 last = *plane_word(t, t->branches[path.first].summary + SUMMARY_LAST, anchor);

		if (last > context)
			return true;
	}
	else
		for (u32 i = 0; i < path.count; i++)
			if (branch_match(t, &t->branches[path.first + i], context, follows ? context : NONE) !=
				NONE)
				return true;
	*doubt = rely_on(t, path, context, false);
	return false;
}

OUTLINE Results
evaluate(const Tree *t, XmlCode code, u32 context)
{
	Results results = {0, 0};

	for (u32 i = 0; i < code.count; i++)
	{
		GLOBAL const XmlInstruction *instruction = &t->instructions[code.first + i];
		u32 operation = instruction->operation;
		bool value;
		bool doubt = false;

		if (operation <= OPERATION_NOT)
		{
			u64 both = (u64) 1 << instruction->operands[0].index |
					   (u64) 1 << instruction->operands[1].index;

			/* One true operand decides "or" and "not", and one false operand decides "and". */
			u64 deciding = both & (operation == OPERATION_AND ? ~results.values : results.values);

			value = (deciding != 0) == (operation == OPERATION_OR);
			doubt = (both & results.doubts) != 0 && (deciding & ~results.doubts) == 0;
		}
		else if (operation <= OPERATION_FOLLOWED)
			value = has_match(t, instruction, context, &doubt);
		else
			value = any_pair_holds(t, instruction, &results, context, &doubt);
		results.values |= (u64) value << i;
		results.doubts |= (u64) doubt << i;
	}
	return results;
}

#endif
