/* The columns of the rows that a read makes. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "row/shape.h"

static Column
column_make(Form_pg_attribute attribute, bool is_loaded)
{
	Oid type = getBaseType(attribute->atttypid);
	char category;
	bool preferred;

	get_type_category_preferred(type, &category, &preferred);
	return (Column){
		.name = pstrdup(NameStr(attribute->attname)),
		.attnum = attribute->attnum,
		.type = type,
		.is_string = category == TYPCATEGORY_STRING || type == CHAROID,
		.has_default = is_loaded && (attribute->atthasdef || attribute->attidentity != '\0' ||
									 get_typdefault(attribute->atttypid) != NULL),
	};
}

Shape
shape_make(TupleDesc desc, Oid relid, List *attnums)
{
	Shape shape = {.desc = desc,
				   .relid = relid,
				   .columns = palloc(Max(desc->natts, list_length(attnums)) * sizeof(Column))};
	int count = attnums != NIL ? list_length(attnums) : desc->natts;

	for (int i = 0; i < count; i++)
	{
		Form_pg_attribute attribute =
			TupleDescAttr(desc, attnums != NIL ? list_nth_int(attnums, i) - 1 : i);

		if (attnums != NIL || (!attribute->attisdropped && attribute->attgenerated == '\0'))
			shape.columns[shape.column_count++] = column_make(attribute, OidIsValid(relid));
	}
	return shape;
}
