/* The columns that select.cl leaves: longer paths, expressions, # steps, arrays and fragments. */
#include "kernels/xml/by_name.h"
#include "kernels/xml/compose.h"
#include "kernels/xml/expression.h"

/* Goes through the matches of a column, by its path or by its name. */
typedef struct Finder
{
	Matches matches;
	Cell best; /* by name: see weigh_match() */
	u32 member;
	u32 child; /* the last match, if `member` is a wrapper; or else NONE */
} Finder;

INLINE void
finder_rewind(Finder *f, GLOBAL const XmlColumn *column, u32 row)
{
	matches_begin(&f->matches, column->operand.path, row);
	f->member = row;
	f->child = NONE;
}

INLINE void
finder_begin(Finder *f, const Tree *t, GLOBAL const XmlColumn *column, u32 row)
{
	Cell best = {NONE, 0};

	if (column->source == FROM_NAME)
		for (u32 item = next_member(t, row, row); item != NONE && !IS_STOPPED(t->stop);
			 item = next_member(t, row, item))
			best = weigh_match(t, best, item, name_fit(t, t->steps[column->step].local_name, item));
	f->best = best;
	finder_rewind(f, column, row);
}

OUTLINE u32
find_next(Finder *f, const Tree *t, GLOBAL const XmlColumn *column)
{
	if (column->source != FROM_NAME)
		return next_match(t, &f->matches);
	if (f->best.size == 0 || IS_STOPPED(t->stop))
		return NONE;
	if (f->child != NONE && (f->child = next_child(t, f->member, f->child)) != NONE)
		return f->child;
	do
		f->member = next_member(t, f->matches.context, f->member);
	while (f->member != NONE && (is_node(t, f->member) != is_node(t, f->best.offset) ||
								 !same_name(t, f->member, f->best.offset)));
	if (column->is_array && column->unwraps && f->member != NONE && is_wrapper(t, f->member))
		return f->child = first_child(t, f->member);
	return f->member;
}

/* Whether a row's value for a column may still change. It reports a second match after the row. */
INLINE bool
column_in_doubt(const Tree *t, GLOBAL const XmlColumn *column, u32 number, u32 row)
{
	XmlPath path = column->operand.path;
	Values values;

	values_begin(&values, &column->operand, row);
	if (column->source == FROM_OPERAND)
	{
		Results results = evaluate(t, column->code, row);

		next_value(t, &column->operand, &results, &values);
		return values.doubt;
	}

	bool doubt = false;
	bool is_early = false;
	u32 item;

	for (u32 count = 0; (item = next_match(t, &values.matches)) != NONE; count++)
	{
		bool after_row = item_begin(t, item) > item_close(t, row);

		if (count == 1 && !column->is_array)
		{
			if (is_early && after_row)
				report_late(t, number, TALLY_SECOND_MATCH, item);
			return false;
		}
		is_early = !after_row && !column->is_array && path.pick == 0;
		if (column->source == FROM_PATH)
			doubt |= rely_on_value(t, item, row);
		if (path.pick != 0 && !pick_may_change(path))
			return doubt;
	}
	return rely_on(t, path, row, is_early) || doubt;
}

/* Holds the cut before any row that has a value in doubt. `counts` are those of xml_list_rows. */
ITEM_KERNEL void
xml_judge(u32 number, TREE_PARAMETERS, GLOBAL const u32 *rows, GLOBAL const u32 *counts)
{
	Tree t = TREE_FROM_PARAMETERS;
	GLOBAL const XmlRowSet *table = SECTION(XmlRowSet, tables);
	u32 row = rows[number];

	if (has_given_up(&t) || is_open(&t, row) || item_begin(&t, row) >= status->hold)
		return;
	for (u32 i = 1; i < layout.table_count && counts[(size_t) i * view.node_count] <= number; i++)
		table++;
	for (u32 i = table->columns; i < table->columns + table->column_count; i++)
	{
		GLOBAL const XmlColumn *column = &SECTION(XmlColumn, columns)[i];

		if (column->is_shared && column_in_doubt(&t, column, i, row))
			hold_back(&t, &status->pin, row);
	}
}

/* What a column needs beyond the tree. */
typedef struct Surroundings
{
	GLOBAL const XmlTask *tasks;
	GLOBAL const XmlPart *parts;
	const XmlSelection *selection;
	u32 part_count;
	u32 number; /* of the row in this launch */
} Surroundings;

/* The value of a column that is computed from the row alone. Returns false for NULL. */
INLINE bool
computed_value(const Tree *t, const Surroundings *s, GLOBAL const XmlColumn *column, u32 row,
			   Cursor *value)
{
	if (column->source == FROM_OPERAND)
	{
		Results results = evaluate(t, column->code, row);
		Values values;

		values_begin(&values, &column->operand, row);
		next_value(t, &column->operand, &results, &values);
		*value = values.current;
		return true;
	}

	GLOBAL const XmlPart *part = &s->parts[part_at(s->parts, s->part_count, item_begin(t, row))];
	u64 number = s->selection->first_number + s->number;

	if (column->source == FROM_DOCUMENT)
	{
		u32 root = node_of(t, row);

		for (u32 levels = 1; t->nodes[root].parent != NONE && may_climb(t, levels); levels++)
			root = t->nodes[root].parent;
		number =
			part->skipped + ordinal_of(t, &s->tasks[column->task], &s->selection->ordinals, root);
	}
	*value = column->source != FROM_FILE ? number_cursor(number)
										 : cursor_over((GLOBAL const u8 *) s->parts, part->file,
													   part->file + part->file_length, READ_PLAIN);
	return column->source != FROM_FILE || part->file != NONE;
}

/* The value that a match gives a column. Only elements have a #position or an #id. */
INLINE Cursor
match_value(const Tree *t, const Surroundings *s, GLOBAL const XmlColumn *column, u32 item)
{
	GLOBAL const XmlTask *task = &s->tasks[column->task];

	if (column->source != FROM_RANK && column->source != FROM_ORDINAL)
		return value_of(t, item);
	if (!is_element(t, item))
		return word_cursor(0);
	return number_cursor(column->source == FROM_RANK
							 ? *plane_word(t, task->plane, item)
							 : s->selection->id_offset +
								   ordinal_of(t, task, &s->selection->ordinals, item));
}

/*
 * Measures and then writes a cell. It has all the matches of `finder`, or if that is NULL one
 * value, which is that of `item` unless that is NONE.
 */
INLINE void
put_composed(const Tree *t, const Output *o, const Surroundings *s, u32 cell,
			 GLOBAL const XmlColumn *column, Finder *finder, u32 item, Cursor value)
{
	bool has_text = column->source <= FROM_PATH;
	Emitter e = emit_measuring();

	for (u32 out = NONE;;)
	{
		if (finder != NULL)
			finder_rewind(finder, column, finder->matches.context);
		do
		{
			if (finder != NULL && (item = find_next(finder, t, column)) == NONE)
				break;
			if (finder != NULL && column->unwraps && holds_several(t, item, column->is_number))
			{
				put_cell(o, cell, SEVERAL_INSIDE(item_begin(t, item)), CELL_BAD_VALUE);
				return;
			}
			emit_value(&e, t, column, has_text ? item : NONE,
					   finder != NULL ? match_value(t, s, column, item) : value);
		} while (finder != NULL && e.length < CELL_IN_SCRATCH);
		if (column->is_array)
			emit_byte(&e, '}');
		if (out != NONE)
			return;
		out = claim(o, USAGE_SCRATCH, e.length, o->scratch_size);
		if (out == NONE)
			return;
		put_cell(o, cell, out, e.length | CELL_IN_SCRATCH);
		e = emit_writing(o->scratch + out, e.length);
	}
}

/* Returns whether the column has a match. */
INLINE bool
put_column(const Tree *t, const Output *o, const Surroundings *s, u32 cell,
		   GLOBAL const XmlColumn *column, u32 row)
{
	bool is_computed = column->source >= FROM_OPERAND;
	Finder finder;
	u32 item = NONE;
	Cursor value = word_cursor(0);

	put_cell(o, cell, 0, column->source == FROM_NAME ? CELL_MISSING : CELL_NULL);
	if (is_computed && !computed_value(t, s, column, row, &value))
		return true;
	if (!is_computed)
	{
		finder_begin(&finder, t, column, row);
		item = find_next(&finder, t, column);
		if (item == NONE)
			return false;

		/* The offset is for select_origin(). */
		put_cell(o, cell, item_begin(t, item), CELL_NULL);

		bool is_ambiguous = finder.best.size & FIT_AMBIGUOUS;
		u32 second = is_ambiguous       ? finder.best.offset
					 : column->is_array ? NONE
										: find_next(&finder, t, column);

		if (second != NONE)
		{
			put_cell(o, cell, SECOND_MATCH(item_begin(t, second), is_ambiguous), CELL_BAD_VALUE);
			return true;
		}
		if (!column->is_array && column->source <= FROM_PATH && !gives_object(t, column, item))
		{
			if (!column->is_xml || is_nil(t, item))
			{
				put_value(t, o, cell, item);
				return true;
			}
			if (is_fragment(t, column, item))
			{
				put_fragment(t, o, cell, node_of(t, item));
				return true;
			}
		}
		else if (!column->is_array && column->source > FROM_PATH && !is_element(t, item))
			return true;
		value = match_value(t, s, column, item);
	}
	put_composed(t, o, s, cell, column, column->is_array && !is_computed ? &finder : NULL, item,
				 value);
	return true;
}

ITEM_KERNEL void
xml_columns(u32 number, TREE_PARAMETERS, OUTPUT_PARAMETERS, GLOBAL const XmlPart *parts)
{
	Tree t = TREE_FROM_PARAMETERS;
	Output o = OUTPUT_FROM_PARAMETERS;
	Surroundings s = {SECTION(XmlTask, tasks), parts, &selection, view.part_count, number};
	GLOBAL const XmlRowSet *table = &SECTION(XmlRowSet, tables)[selection.table];

	for (u32 i = 0; i < table->column_count && !has_given_up(&t); i++)
	{
		GLOBAL const XmlColumn *column = &SECTION(XmlColumn, columns)[table->columns + i];

		if (!column->in_bucket && column->source < FROM_UNKNOWN &&
			put_column(&t, &o, &s, number * table->column_count + i, column,
					   rows[selection.first_row + number]))
			note_match(&o, &selection, column, i);
	}
}
