/* Makes the prefix of the next window, and the saved words of the items in it. */
#include "postgres.h"

#include "utils/memutils.h"

#include "base/settings.h"
#include "format/xml/scanner.h"
#include "launch/xml/carry.h"

/* An element of the prefix whose end tag may have to follow. */
typedef struct Shell
{
	uint32 begin;
	uint32 close;
	uint32 name_length;
} Shell;

typedef struct Builder
{
	const char *text;
	StringInfo prefix;
	Shell *shells;
	uint32 shell_count;
	uint32 copied_end; /* the text before this offset was copied as it stands, */
	int64 shift;       /* and moved by this much */
} Builder;

/* Returns the records of the kept items, in no order. */
static char *
fetch_kept(Scanner *s, size_t record_size)
{
	uint32 tasks = s->layout.task_count;
	uint32 depth = s->status->chain_depth;
	size_t needed = (2 * (size_t) depth + 16) * record_size;

	for (;;)
	{
		buffer_reserve(s->kept, needed);

		uint32 capacity = buffer_capacity(s->kept) / record_size;

		launch_xml_keep(s->run, (depth + 1) * (tasks + 1), TREE_ARGUMENTS(s), s->chain, s->kept,
						s->ordinals, capacity);
		for (uint32 i = 0; i < tasks; i++)
			if (s->program->tasks[i].kind == TASK_POSITION)
				launch_xml_keep_namesakes(s->run, s->view.node_count, TREE_ARGUMENTS(s), s->chain,
										  s->kept, s->ordinals, capacity, s->program->tasks[i]);
		scanner_read_status(s);
		needed = s->status->kept_count * record_size;
		if (s->status->kept_count <= capacity)
			break;
		s->status->kept_count = 0;
		buffer_set(s->shared_status, s->status, s->status_size);
	}

	char *records = MemoryContextAllocHuge(CurrentMemoryContext, needed);

	buffer_get(s->kept, 0, needed, records);
	return records;
}

/* In document order; of two records of one item, the one that keeps more comes first. */
static int
compare_kept(const void *a, const void *b)
{
	const XmlKept *first = a;
	const XmlKept *second = b;

	if (first->order != second->order)
		return first->order < second->order ? -1 : 1;
	return (int) second->flags - (int) first->flags;
}

static void
close_shells(Builder *b, uint32 before)
{
	while (b->shell_count > 0 && b->shells[b->shell_count - 1].close <= before)
	{
		const Shell *shell = &b->shells[--b->shell_count];

		appendStringInfoString(b->prefix, "</");
		appendBinaryStringInfo(b->prefix, b->text + shell->begin + 1, (int) shell->name_length);
		appendStringInfoChar(b->prefix, '>');
	}
}

/* Puts an item in the prefix, unless it lies within what has been copied. Returns its new order. */
static uint32
place(Builder *b, const XmlKept *kept)
{
	uint32 begin = kept->order / 2;

	if (begin >= b->copied_end)
	{
		close_shells(b, begin);
		b->shift = (int64) b->prefix->len - begin;
		if (kept->flags != 0)
		{
			b->copied_end = kept->flags & (KEPT_WHOLE | NODE_TEXT) ? kept->close : kept->content;
			appendBinaryStringInfo(b->prefix, b->text + begin, (int) (b->copied_end - begin));
		}

		if (kept->flags & NODE_TEXT)
			appendStringInfoString(b->prefix, XML_SEPARATOR);
		else if ((kept->flags & (NODE_ELEMENT | NODE_EMPTY_TAG)) == NODE_ELEMENT)
			b->shells[b->shell_count++] = (Shell){begin, kept->close, kept->name_length};
	}
	return (uint32) (kept->order + 2 * b->shift);
}

/* `saved` holds the items' orders, and then the words of each. */
static void
build_prefix(Scanner *s)
{
	size_t width = s->layout.saved_width * sizeof(uint32);
	size_t record_size = sizeof(XmlKept) + width;
	char *records = fetch_kept(s, record_size);
	uint32 count = 0;

	qsort(records, s->status->kept_count, record_size, compare_kept);
	for (uint32 i = 0; i < s->status->kept_count; i++)
		if (i == 0 || ((XmlKept *) (records + i * record_size))->order !=
						  ((XmlKept *) (records + (count - 1) * record_size))->order)
			memmove(records + count++ * record_size, records + i * record_size, record_size);

	size_t saved_size = count * (sizeof(uint32) + width);
	uint32 *orders = MemoryContextAllocHuge(CurrentMemoryContext, saved_size);
	Builder b = {s->window->text,
				 &s->prefix,
				 palloc(Min(count, XML_MAX_DEPTH + 1) * sizeof(Shell)),
				 0,
				 0,
				 0};

	for (uint32 i = 0; i < count; i++)
	{
		const XmlKept *kept = (XmlKept *) (records + i * record_size);

		orders[i] = place(&b, kept);
		memcpy((char *) (orders + count) + i * width, kept + 1, width);
	}
	close_shells(&b, NONE - 1);
	if (width > 0)
		buffer_set(s->saved, orders, saved_size);
	s->layout.saved_count = count;
	for (int i = 0; i < (int) lengthof(s->ordinals.before); i++)
		if (s->status->ordinals[i] != NONE)
			s->ordinals.before[i] += s->status->ordinals[i];
	pfree(b.shells);
	pfree(orders);
	pfree(records);
}

/* The kernels have counted up to the chunk that the cut is in. */
static int64
lines_before(const Scanner *s, uint32 cut)
{
	const XmlView *view = &s->view;
	const char *text = s->window->text;
	int64 lines = s->status->cut_lines;

	if (window_part(s->window, cut) != s->window->parts)
		return -1;
	for (uint32 at = Max(cut - (cut - view->base) % view->chunk_size, view->body); at < cut; at++)
		lines += text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n');
	return lines;
}

Carry
carry_prepare(Scanner *s)
{
	uint32 cut = s->status->cut;

	if (cut > s->view.body)
	{
		s->outside =
			cut == s->view.stop && s->status->outside != NONE ? s->status->outside : OUTSIDE_PROLOG;
		resetStringInfo(&s->prefix);
		if (s->status->chain_depth > 0 || s->layout.task_count > 0)
			build_prefix(s);
		if (!fail_if_too_deep(s) &&
			(s->status->too_large == s->view.body || s->prefix.len > gpuxml_max_record_size))
			fail_too_large(s, cut);
	}
	return (Carry){cut, lines_before(s, cut), s->prefix.data, s->prefix.len};
}
