/* An enum's labels, for the kernels. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_enum.h"
#include "common/string.h"
#include "mb/pg_wchar.h"
#include "utils/catcache.h"
#include "utils/syscache.h"

#include "kernels/tuple/rare_types.h"
#include "row/labels.h"

static int
compare_labels(const void *a, const void *b)
{
	const EnumLabel *first = a;
	const EnumLabel *second = b;

	if (first->length != second->length)
		return first->length < second->length ? -1 : 1;
	return memcmp(first->text, second->text, first->length);
}

uint32
append_enum_labels(StringInfo list, Oid type)
{
	CatCList *members = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(type));
	int start = list->len;
	uint32 count = 0;

	for (int i = 0; i < members->n_members; i++)
	{
		Form_pg_enum member = (Form_pg_enum) GETSTRUCT(&members->members[i]->tuple);
		const char *name = NameStr(member->enumlabel);
		EnumLabel label = {.oid = member->oid, .length = (uint32) strlen(name)};

		/* The input function refuses a label that this transaction has added. */
		if (EnumUncommitted(member->oid) || label.length > sizeof(label.text) ||
			(GetDatabaseEncoding() != PG_UTF8 && !pg_is_ascii(name)))
			continue;
		memcpy(label.text, name, label.length);
		appendBinaryStringInfo(list, (const char *) &label, sizeof(label));
		count++;
	}
	ReleaseSysCacheList(members);
	qsort(list->data + start, count, sizeof(EnumLabel), compare_labels);
	return count;
}
