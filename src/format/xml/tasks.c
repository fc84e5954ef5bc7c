/* Launches the kernels that evaluate a program's tasks, and that find its rows. */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "format/xml/scanner.h"
#include "launch/xml/columns.h"
#include "launch/xml/flat.h"
#include "launch/xml/marks.h"
#include "launch/xml/ranks.h"
#include "launch/xml/rows.h"
#include "launch/xml/shared.h"

/* The pool takes this share of the memory limit at most. */
#define POOL_SHARE 16

static void
flatten_text(Scanner *s)
{
	XmlView view = s->view;
	DeviceBuffer *text = s->window->buffer;
	uint32 blocks = (view.stop - view.base + 63) / 64;

	buffer_reserve(s->flat, 2 * sizeof(uint32) * view.node_count + (view.stop - view.base));
	buffer_reserve(s->sums, ((size_t) blocks + 1) * sizeof(uint32));
	launch_xml_flatten(s->run, blocks, text, s->bits, s->sums, s->flat, view, false);
	scan(s->run, s->sums, blocks, SCAN_SUM);
	launch_xml_flatten(s->run, blocks, text, s->bits, s->sums, s->flat, view, true);
	launch_xml_slice_flat(s->run, 2 * view.node_count, text, s->bits, s->nodes, s->sums, s->flat,
						  view);
}

/* A hash table has two slots of two words for each item in it. */
static void
reserve_pool(Scanner *s)
{
	size_t items = (size_t) s->view.node_count + s->view.attribute_count;
	size_t most = Min(run_memory_limit(s->run) / POOL_SHARE, run_buffer_limit(s->run) / 2);

	s->layout.pool_size = Min(4 * items * s->program->set_equalities, most / sizeof(uint32));
	buffer_reserve(s->pool, (s->layout.pool_size + 1) * sizeof(uint32));
}

void
empty_pool(Scanner *s)
{
	if (s->program->set_equalities > 0)
		buffer_fill(s->pool, 1, 0);
}

static void
count_passing(Scanner *s, const XmlTask *task, uint32 words)
{
	buffer_fill(s->sums, (size_t) words + 1, 0);
	launch_xml_flag_nodes(s->run, s->view.node_count, TREE_ARGUMENTS(s), *task, s->sums);
	scan(s->run, s->sums, words, SCAN_SUM);
}

static void
run_task(Scanner *s, const XmlTask *task)
{
	Run *run = s->run;
	uint32 count = s->view.node_count;
	uint32 slots = pg_nextpower2_32(2 * count + 1); /* in a hash table of the nodes */

	switch ((XmlTaskKind) task->kind)
	{
		case TASK_MARK:
			empty_pool(s);
			launch_xml_mark(run, count, TREE_ARGUMENTS(s), *task);
			break;
		case TASK_RANK:
			count_passing(s, task, 2 * count);
			launch_xml_rank(run, count, TREE_ARGUMENTS(s), *task, s->sums);
			break;
		case TASK_POSITION:
			buffer_fill(s->sums, slots, NONE);
			launch_xml_position(run, count, TREE_ARGUMENTS(s), *task, s->sums, slots - 1);
			break;
		case TASK_NAMESAKES:
			buffer_fill(s->sums, slots, NONE);
			launch_xml_link_namesakes(run, count, TREE_ARGUMENTS(s), *task, s->sums, slots - 1);
			break;
		case TASK_ORDINAL:
			count_passing(s, task, count);
			launch_xml_copy_ordinals(run, count + 1, s->planes, s->layout, *task, s->sums);
			break;
		case TASK_SUMMARIZE:
			launch_xml_prepare_anchors(run, count, TREE_ARGUMENTS(s), *task);
			launch_xml_summarize(run, count, TREE_ARGUMENTS(s), *task);
			if (s->program->branches[task->branch].chained)
				launch_xml_chain(run, count, TREE_ARGUMENTS(s), *task);
			break;
		case TASK_PIN:
			launch_xml_prepare_anchors(run, count, TREE_ARGUMENTS(s), *task);
			break;
	}
}

void
queue_rows(Scanner *s)
{
	const XmlProgram *program = s->program;

	if (program == NULL)
		return;

	size_t count = s->view.node_count;
	size_t words = count * s->layout.table_count;
	size_t most = 0;

	s->layout.stride = (s->layout.wide ? 2 * count + s->view.attribute_count : count) + 1;
	if (program->plane_count > 0)
		buffer_reserve(s->planes,
					   (size_t) program->plane_count * s->layout.stride * sizeof(uint32));
	s->layout.has_flat = s->status->has_overlap || (s->status->is_deep && program->may_nest);
	if (s->layout.has_flat)
		flatten_text(s);
	if (program->set_equalities > 0)
		reserve_pool(s);
	for (uint32 i = 0; i < s->layout.task_count; i++)
		run_task(s, &program->tasks[i]);

	for (uint32 i = 0; i < s->layout.table_count; i++)
		most += (program->tables[i].depth_low == 0 ? 2 * count : count) +
				(program->tables[i].has_attributes ? s->view.attribute_count : 0);
	if (most >= NONE)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a record has too many nodes for this many tables"));
	buffer_reserve(s->sums, (words + 1) * sizeof(uint32));
	buffer_reserve(s->rows, most * sizeof(uint32));
	launch_xml_count_rows(s->run, count, TREE_ARGUMENTS(s), s->sums);
	scan(s->run, s->sums, words, SCAN_SUM);
	launch_xml_list_rows(s->run, count, TREE_ARGUMENTS(s), s->sums, s->rows);
}

void
queue_cut(Scanner *s)
{
	if (s->program != NULL && s->program->has_shared_columns)
	{
		uint32 rows = scan_total(s->sums, s->view.node_count * s->layout.table_count);

		empty_pool(s);
		launch_xml_judge(s->run, rows, TREE_ARGUMENTS(s), s->rows, s->sums);
	}
	buffer_reserve(s->chain, Min(s->view.node_count, XML_MAX_DEPTH + 1) * sizeof(uint32));
	launch_xml_cut(s->run, 1, s->nodes, s->shared_status, s->view, s->layout.table_count,
				   s->chunk_counts, s->sums, s->chain);
}
