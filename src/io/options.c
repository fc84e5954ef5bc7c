/* The options that say which documents to read, and in which encoding. */
#include "postgres.h"

#include "utils/numeric.h"

#include "io/encoding.h"
#include "io/input.h"

/* The elements of an option that is a list, or else its one value. */
static List *
values_of(JsonbValue *value)
{
	List *values = NIL;

	if (value->type != jbvBinary || !JsonContainerIsArray(value->val.binary.data))
		return list_make1(value);
	for (uint32 i = 0; i < JsonContainerSize(value->val.binary.data); i++)
		values = lappend(values, getIthJsonbValueFromContainer(value->val.binary.data, i));
	return values;
}

/* Returns 0 for anything but a whole number. */
static int64
whole_number(const JsonbValue *value)
{
	char *end;

	if (value->type != jbvNumeric)
		return 0;

	int64 number = strtoll(numeric_normalize(value->val.numeric), &end, 10);

	return *end == '\0' ? number : 0;
}

static void
read_documents(InputOptions *into, List *values)
{
	int64 before = 0;

	into->document_count = list_length(values);
	into->documents = palloc(into->document_count * sizeof(int64));
	for (int i = 0; i < into->document_count; i++)
	{
		into->documents[i] = whole_number(list_nth(values, i));
		if (into->documents[i] <= before)
			option_error("documents", "a list of ascending numbers from 1 up");
		before = into->documents[i];
	}
}

static void
read_members(InputOptions *into, List *values)
{
	ListCell *cell;

	foreach (cell, values)
	{
		const JsonbValue *value = lfirst(cell);

		if (value->type == jbvString)
			into->members =
				lappend(into->members, pnstrdup(value->val.string.val, value->val.string.len));
	}
	if (values == NIL || list_length(into->members) != list_length(values))
		option_error("members", "a pattern, or a list of patterns");
}

void
input_options_read(InputOptions *into, Options *options)
{
	JsonbValue *members = option_value(options, "members");
	JsonbValue *documents = option_value(options, "documents");

	*into = (InputOptions){.encoding = option_string(options, "encoding")};
	if (into->encoding != NULL &&
		encoding_by_name(into->encoding, strlen(into->encoding)) == ENCODING_UNKNOWN)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("encoding \"%s\" is not supported", into->encoding),
				errhint("Use a name that PostgreSQL or iconv knows, such as UTF-16 or WIN1252."));
	if (members != NULL)
		read_members(into, values_of(members));
	if (documents != NULL)
		read_documents(into, values_of(documents));
}
