/* Appending to the tables of an earlier import. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "commands/comment.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "api/import/append.h"
#include "api/import/naming.h"

#define ROW_PATH_PREFIX "Rows of "

char *
row_path_comment(const char *row_path)
{
	return psprintf(ROW_PATH_PREFIX "%s", row_path);
}

bool
origin_is_plain(const char *name, const char *origin)
{
	if (origin == NULL || origin[0] == '\0' || name[0] == '_')
		return true;
	origin += origin[0] == '@';
	for (const char *c = origin; *c != '\0'; c++)
		if (!IS_HIGHBIT_SET(*c) && ispunct((unsigned char) *c) && *c != '_' && *c != '-')
			return false;
	return strcmp(name, name_from_text(to_utf8(origin))) == 0;
}

/* InvalidOid if there is no such schema yet. */
static Oid
schema_of(const Design *design)
{
	if (design->schema != NULL)
		return LookupExplicitNamespace(design->schema, true);

	List *path = fetch_search_path(false);

	return path != NIL ? linitial_oid(path) : InvalidOid;
}

Oid
existing_table(const Design *design, const char *name)
{
	return get_relname_relid(name, schema_of(design));
}

static List *
referenced_tables(Oid relid)
{
	Relation rel = table_open(relid, AccessShareLock);
	List *referenced = NIL;
	ListCell *cell;

	foreach (cell, RelationGetFKeyList(rel))
		referenced = lappend_oid(referenced, ((ForeignKeyCacheInfo *) lfirst(cell))->confrelid);
	table_close(rel, AccessShareLock);
	return referenced;
}

static List *
tables_with_row_paths(Oid schema)
{
	Relation classes = table_open(RelationRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(classes, InvalidOid, false, NULL, 0, NULL);
	List *known = NIL;

	for (HeapTuple tuple; (tuple = systable_getnext(scan)) != NULL;)
	{
		Form_pg_class form = (Form_pg_class) GETSTRUCT(tuple);

		CHECK_FOR_INTERRUPTS();
		if (form->relnamespace != schema ||
			(form->relkind != RELKIND_RELATION && form->relkind != RELKIND_PARTITIONED_TABLE))
			continue;

		char *comment = GetComment(form->oid, RelationRelationId, 0);

		/* Others may make tables in a shared schema, and must not draw the rows to them. */
		if (comment == NULL || strncmp(comment, ROW_PATH_PREFIX, strlen(ROW_PATH_PREFIX)) != 0 ||
			pg_class_aclcheck(form->oid, GetUserId(), ACL_INSERT) != ACLCHECK_OK)
			continue;

		KnownTable *table = palloc(sizeof(KnownTable));

		*table = (KnownTable){form->oid, pstrdup(NameStr(form->relname)),
							  comment + strlen(ROW_PATH_PREFIX), form->relowner};
		known = lappend(known, table);
	}
	systable_endscan(scan);
	table_close(classes, AccessShareLock);
	return known;
}

/* The owner's tables that foreign keys join to one of them, directly or not. */
static List *
joined_tables(const List *all, Oid relid, Oid owner)
{
	List *relids = list_make1_oid(relid);
	List *joined = NIL;
	ListCell *cell;

	for (int before = -1; before < list_length(joined);)
	{
		before = list_length(joined);
		foreach (cell, all)
		{
			KnownTable *table = lfirst(cell);

			CHECK_FOR_INTERRUPTS();
			if (table->owner != owner || list_member_ptr(joined, table))
				continue;

			List *links = lappend_oid(referenced_tables(table->relid), table->relid);

			if (list_length(list_difference_oid(links, relids)) == list_length(links))
				continue;
			joined = lappend(joined, table);
			relids = list_concat_unique_oid(relids, links);
		}
	}
	return joined;
}

List *
known_tables(const Design *design, const char *main_table)
{
	List *all = tables_with_row_paths(schema_of(design));
	List *own = NIL;
	ListCell *cell;

	foreach (cell, all)
	{
		KnownTable *table = lfirst(cell);

		if (main_table != NULL && strcmp(table->name, main_table) == 0)
			return joined_tables(all, table->relid, table->owner);
		if (main_table == NULL && table->owner == GetUserId())
			own = lappend(own, table);
	}
	return own;
}

char *
known_table_name(const List *known, const char *row_path)
{
	char *name = NULL;
	ListCell *cell;

	foreach (cell, known)
	{
		const KnownTable *table = lfirst(cell);

		if (strcmp(table->row_path, row_path) != 0)
			continue;
		if (name != NULL)
			ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
					errmsg("tables \"%s\" and \"%s\" both hold the rows of %s", name, table->name,
						   row_path),
					errhint("Name the main table in the option \"table\"."));
		name = table->name;
	}
	return name;
}

char *
known_row_path(const List *known, const char *name)
{
	ListCell *cell;

	foreach (cell, known)
		if (name != NULL && strcmp(((KnownTable *) lfirst(cell))->name, name) == 0)
			return ((KnownTable *) lfirst(cell))->row_path;
	return NULL;
}

bool
table_has_key(const ImportTable *table)
{
	return OidIsValid(table->relid) && get_attnum(table->relid, "_id") != InvalidAttrNumber;
}

/* Each with its comment as its origin. */
static List *
existing_columns(Relation rel)
{
	List *columns = NIL;

	for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(rel), i);
		Oid element = get_element_type(attribute->atttypid);
		ImportColumn *column = palloc0(sizeof(ImportColumn));

		if (attribute->attisdropped)
			continue;
		column->name = pstrdup(NameStr(attribute->attname));
		column->origin = GetComment(RelationGetRelid(rel), RelationRelationId, i + 1);
		column->is_array = OidIsValid(element);
		column->type = column->is_array ? element : attribute->atttypid;
		columns = lappend(columns, column);
	}
	return columns;
}

List *
existing_column_names(Oid relid)
{
	Relation rel = table_open(relid, AccessShareLock);
	List *names = NIL;
	ListCell *cell;

	foreach (cell, existing_columns(rel))
		names = lappend(names, makeString(((ImportColumn *) lfirst(cell))->name));
	table_close(rel, AccessShareLock);
	return names;
}

static bool
holds_markup(Oid type)
{
	return type == XMLOID || type == JSONBOID;
}

/* `has_origins` says that a column without a comment has the path that its name spells. */
static ImportColumn *
find_counterpart(const List *existing, const ImportColumn *column, bool has_origins)
{
	ImportColumn *namesake = NULL;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach (cell, existing)
	{
		ImportColumn *old = lfirst(cell);
		bool may_differ = holds_markup(column->type) || (has_origins && holds_markup(old->type));

		if (old->exists || (may_differ && old->type != column->type))
			continue;
		if (old->origin != NULL && column->origin != NULL &&
			strcmp(old->origin, column->origin) == 0)
			return old;
		if (has_origins && old->name[0] != '_' ? old->origin == NULL && column->name[0] != '_' &&
													 origin_is_plain(old->name, column->origin)
											   : strcmp(old->name, column->name) == 0)
			namesake = namesake == NULL || strcmp(old->name, column->name) == 0 ? old : namesake;
	}
	return namesake;
}

/* New keys could equal those of the wrong parents, and no constraint would notice. */
static void
check_reference(Relation rel, const ImportColumn *column)
{
	AttrNumber attnum = get_attnum(RelationGetRelid(rel), column->name);
	ListCell *cell;

	foreach (cell, RelationGetFKeyList(rel))
	{
		const ForeignKeyCacheInfo *key = lfirst(cell);
		Oid referenced = key->confrelid;

		if (key->conkey[0] == attnum && referenced != column->references->relid)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("the rows of table \"%s\" belong to \"%s\", and the new ones would belong "
					   "to \"%s\"",
					   RelationGetRelationName(rel), get_rel_name(referenced),
					   column->references->name),
				errhint("Import this source into another schema."));
	}
}

void
adapt_to_existing(ImportTable *table, bool by_origin)
{
	Relation rel = table_open(table->relid, AccessShareLock);
	char *comment = GetComment(table->relid, RelationRelationId, 0);
	bool has_origins = by_origin && comment != NULL &&
					   strncmp(comment, ROW_PATH_PREFIX, strlen(ROW_PATH_PREFIX)) == 0;
	List *existing = existing_columns(rel);
	List *taken = list_copy(existing);
	ListCell *cell;

	foreach (cell, table->columns)
	{
		ImportColumn *column = lfirst(cell);
		ImportColumn *old = find_counterpart(existing, column, has_origins);

		if (old == NULL)
		{
			column->name = free_column_name(taken, column->name);
			taken = lappend(taken, column);
			continue;
		}
		old->exists = column->exists = true;
		column->name = old->name;
		column->type = old->type;
		column->becomes_array = column->is_array && !old->is_array;
		column->is_array |= old->is_array;
		if (column->references != NULL)
			check_reference(rel, column);
	}
	table->has_other_columns = list_length(taken) > list_length(table->columns);
	table_close(rel, AccessShareLock);
}
