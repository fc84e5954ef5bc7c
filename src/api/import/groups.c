/* Matches the fields of batches by their headings. */
#include "postgres.h"

#include "miscadmin.h"

#include "api/import/groups.h"
#include "api/import/naming.h"

static int
compare_keys(const void *a, const void *b)
{
	char *const *first = *(char *const *const *) a;
	char *const *second = *(char *const *const *) b;
	int order = strcmp(*first, *second);

	return order != 0 ? order : (int) (first - second);
}

/*
 * A field is known by its name, or else its heading or its place; and a repeated one by its turn.
 */
static void
make_keys(Batch *batch)
{
	const Arrangement *a = &batch->arrangement;
	char ***sorted = palloc(a->width * sizeof(char **));
	const char *previous = NULL;

	batch->keys = palloc(a->width * sizeof(char *));
	for (uint32 i = 0; i < a->width; i++)
	{
		char *name = name_from_text(a->headings[i]);

		batch->keys[i] = name[0] != '\0'             ? name
						 : a->headings[i][0] != '\0' ? psprintf("\"%s", a->headings[i])
													 : psprintf("#%u", i);
		sorted[i] = &batch->keys[i];
	}
	qsort(sorted, a->width, sizeof(char **), compare_keys);
	for (uint32 i = 0, turn = 0; i < a->width; i++)
	{
		turn = previous != NULL && strcmp(previous, *sorted[i]) == 0 ? turn + 1 : 0;
		previous = *sorted[i];
		if (turn > 0)
			*sorted[i] = psprintf("%s\n%u", previous, turn);
	}
}

/* The field of a batch that has a key, or NONE. It is most often the one at `likely`. */
static uint32
field_with_key(const Batch *batch, const char *key, uint32 likely)
{
	uint32 width = batch->arrangement.width;

	CHECK_FOR_INTERRUPTS();
	for (uint32 i = 0; i < width; i++)
		if (strcmp(batch->keys[(likely + i) % width], key) == 0)
			return (likely + i) % width;
	return NONE;
}

static bool
mostly_agree(const Batch *a, const Batch *b)
{
	uint32 shared = 0;

	for (uint32 i = 0; i < a->arrangement.width; i++)
		shared += field_with_key(b, a->keys[i], i) != NONE;

	uint32 all = a->arrangement.width + b->arrangement.width - shared;

	/* Without headings, only the number of fields says that documents are of one kind. */
	if (!a->arrangement.has_header && !b->arrangement.has_header)
		return shared == all;
	return shared == all || (shared >= 2 && 2 * shared >= all);
}

List *
group_batches(const List *batches)
{
	List *groups = NIL;
	ListCell *cell;

	foreach (cell, batches)
	{
		int i = 0;

		make_keys(lfirst(cell));
		while (i < list_length(groups) &&
			   !mostly_agree(linitial(list_nth(groups, i)), lfirst(cell)))
			i++;
		if (i == list_length(groups))
			groups = lappend(groups, NIL);
		lfirst(list_nth_cell(groups, i)) = lappend(list_nth(groups, i), lfirst(cell));
	}
	return groups;
}

/* Spreadsheets end their lines with delimiters that stand before nothing. */
static uint32
count_real_fields(const Batch *batch)
{
	uint32 count = batch->arrangement.width;

	while (count > 1 && batch->arrangement.headings[count - 1][0] == '\0' &&
		   batch->survey.fields[count - 1].longest == 0 && batch->survey.is_whole)
		count--;
	return count;
}

List *
gather_columns(const List *group)
{
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, group)
	{
		Batch *batch = lfirst(cell);
		uint32 count = count_real_fields(batch);

		batch->columns = palloc0(batch->arrangement.width * sizeof(ImportColumn *));
		for (uint32 i = 0; i < count; i++)
		{
			for (int j = 0; j < foreach_current_index(cell) && batch->columns[i] == NULL; j++)
			{
				const Batch *earlier = list_nth(group, j);
				uint32 field = field_with_key(earlier, batch->keys[i], i);

				batch->columns[i] = field != NONE ? earlier->columns[field] : NULL;
			}
			if (batch->columns[i] == NULL)
			{
				batch->columns[i] = palloc0(sizeof(ImportColumn));
				batch->columns[i]->origin = to_server(batch->arrangement.headings[i]);
				columns = lappend(columns, batch->columns[i]);
			}
			values_merge(&batch->columns[i]->values, &batch->survey.fields[i]);
		}
	}
	return columns;
}
