/* What a query's read is made from. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "read/read_spec.h"

static bool
same_value(const void *a, const void *b)
{
	if (a == NULL || b == NULL)
		return a == b;
	return VARSIZE(a) == VARSIZE(b) && memcmp(a, b, VARSIZE(a)) == 0;
}

bool
read_spec_equal(const ReadSpec *a, const ReadSpec *b)
{
	return a->format == b->format && same_value(a->row_path, b->row_path) &&
		   same_value(a->paths, b->paths) && same_value(a->options, b->options);
}

static Const *
node_of(Oid type, const void *value)
{
	return makeConst(type, -1, InvalidOid, -1, PointerGetDatum(value), value == NULL, false);
}

List *
read_spec_to_nodes(const ReadSpec *spec)
{
	return list_make4(makeInteger(spec->format), node_of(TEXTOID, spec->row_path),
					  node_of(JSONBOID, spec->paths), node_of(JSONBOID, spec->options));
}

static void *
value_of(const Const *node)
{
	return node->constisnull ? NULL : DatumGetPointer(node->constvalue);
}

ReadSpec
read_spec_from_nodes(const List *nodes)
{
	return (ReadSpec){intVal(linitial(nodes)), value_of(lsecond(nodes)), value_of(lthird(nodes)),
					  value_of(lfourth(nodes))};
}

Reader *
read_spec_open(const ReadSpec *spec, TupleDesc desc, const Bitmapset *unused)
{
	Options *options = options_begin(spec->options);
	Shape *shape = palloc(sizeof(Shape));
	XmlTable *table = palloc0(sizeof(XmlTable));
	ReadOptions read_options;

	*shape = shape_make(desc, InvalidOid, NIL);
	read_options_read(&read_options, options);

	/* Which rows are skipped, or how many are bad, must not depend on the columns that are used. */
	if (read_options.on_error != ON_ERROR_SKIP && read_options.reject_limit < 0)
		for (int i = 0; i < shape->column_count; i++)
			shape->columns[i].is_unused = bms_is_member(shape->columns[i].attnum, unused);
	if (spec->format == FORMAT_XML)
	{
		table->row_path = text_to_cstring(spec->row_path);
		table->paths = spec->paths;
	}

	Format *format = format_make(spec->format, shape, table, 1, options);

	options_finish(options);
	return reader_create(format, shape, 1, &read_options);
}
