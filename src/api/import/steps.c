/*
 * The steps of a path that select just the elements or attributes of one name.
 *
 * A name is written as the file does where that is exact. Otherwise it gets a prefix, which the
 * option `namespaces` binds, so that it matches by URI.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/hsearch.h"

#include "api/import/naming.h"
#include "api/import/steps.h"

typedef struct KnownName
{
	struct
	{
		uint64 hash;
		uint64 is_attribute;
	} key;
	const SurveyPath *path;
	uint32 seen;
	const char *step; /* once it is asked for */
} KnownName;

typedef struct Binding
{
	const char *prefix;
	const char *uri; /* "" for no namespace; NULL for a prefix that the file does not declare */
	bool is_given;
} Binding;

struct Steps
{
	HTAB *by_hash;
	List *names;
	List *bindings;
	List *defaults; /* the URIs of names that have no prefix */
};

static Binding *
find_prefix(const Steps *steps, const char *prefix)
{
	ListCell *cell;

	foreach (cell, steps->bindings)
		if (strcmp(((Binding *) lfirst(cell))->prefix, prefix) == 0)
			return lfirst(cell);
	return NULL;
}

static void
bind_prefix(Steps *steps, const char *prefix, const char *uri, bool is_given)
{
	Binding *binding = palloc(sizeof(Binding));

	*binding = (Binding){prefix, uri, is_given};
	steps->bindings = lappend(steps->bindings, binding);
}

static bool
has_prefix(const SurveyPath *path)
{
	return path->local_name != path->name;
}

static char *
prefix_of(const SurveyPath *path)
{
	return pnstrdup(path->name, path->local_name - path->name - 1);
}

static bool
is_a_default(const Steps *steps, const char *uri)
{
	ListCell *cell;

	foreach (cell, steps->defaults)
		if (strcmp(lfirst(cell), uri) == 0)
			return true;
	return false;
}

static KnownName *
known_name(Steps *steps, const SurveyPath *path)
{
	KnownName fresh = {.key = {path->name_hash, path->kind == PATH_ATTRIBUTE}, .path = path};
	bool is_known;
	KnownName *name = hash_search(steps->by_hash, &fresh.key, HASH_ENTER, &is_known);

	if (!is_known)
	{
		*name = fresh;
		steps->names = lappend(steps->names, name);
	}
	return name;
}

static void
learn_names(Steps *steps, const List *paths)
{
	ListCell *cell;

	foreach (cell, paths)
	{
		const SurveyPath *path = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		known_name(steps, path)->seen |= path->seen;
		if (path->uri != NULL && (path->seen & SEEN_UNPREFIXED) && !is_a_default(steps, path->uri))
			steps->defaults = lappend(steps->defaults, path->uri);
		if (path->uri == NULL && has_prefix(path) && find_prefix(steps, prefix_of(path)) == NULL)
			bind_prefix(steps, prefix_of(path), NULL, false);
		learn_names(steps, path->children);
	}
}

static void
take_given(Steps *steps, const JsonbValue *namespaces)
{
	if (namespaces->type != jbvBinary || !JsonContainerIsObject(namespaces->val.binary.data))
		option_error("namespaces", "an object that maps prefixes to URIs");

	JsonbIterator *iterator = JsonbIteratorInit(namespaces->val.binary.data);
	JsonbValue prefix;
	JsonbValue uri;

	(void) JsonbIteratorNext(&iterator, &prefix, true);
	while (JsonbIteratorNext(&iterator, &prefix, true) == WJB_KEY)
	{
		if (JsonbIteratorNext(&iterator, &uri, true) != WJB_VALUE || uri.type != jbvString)
			option_error("namespaces", "an object that maps prefixes to URIs");
		bind_prefix(steps, to_utf8(pnstrdup(prefix.val.string.val, prefix.val.string.len)),
					to_utf8(pnstrdup(uri.val.string.val, uri.val.string.len)), true);
	}
}

Steps *
steps_create(const XmlSurvey *survey, const JsonbValue *namespaces)
{
	Steps *steps = palloc0(sizeof(Steps));
	HASHCTL control = {.keysize = offsetof(KnownName, path),
					   .entrysize = sizeof(KnownName),
					   .hcxt = CurrentMemoryContext};

	steps->by_hash =
		hash_create("gpuxml names", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	if (namespaces != NULL)
		take_given(steps, namespaces);
	learn_names(steps, survey->document->children);
	learn_names(steps, survey->deep);
	return steps;
}

/* Whether an element's local name alone would also match one in another namespace. */
static bool
is_ambiguous(const Steps *steps, const KnownName *name)
{
	ListCell *cell;

	foreach (cell, steps->names)
	{
		const KnownName *other = lfirst(cell);

		if (other != name && !other->key.is_attribute &&
			strcmp(other->path->local_name, name->path->local_name) == 0 &&
			((other->seen & SEEN_UNPREFIXED) ||
			 (other->path->uri != NULL && is_a_default(steps, other->path->uri))))
			return true;
	}
	return false;
}

/* The caller's prefix for the namespace, or else the file's if that is free. */
static const char *
prefix_for(Steps *steps, const SurveyPath *path)
{
	const char *uri = path->uri != NULL ? path->uri : "";
	const char *prefix = has_prefix(path) ? prefix_of(path) : uri[0] != '\0' ? "ns" : "none";
	ListCell *cell;

	foreach (cell, steps->bindings)
	{
		const Binding *binding = lfirst(cell);

		if (binding->uri != NULL && strcmp(binding->uri, uri) == 0 &&
			strcmp(binding->prefix, "xml") != 0)
			return binding->prefix;
	}
	for (int number = list_length(steps->bindings) + 1; find_prefix(steps, prefix); number++)
		prefix = psprintf("ns%d", number);
	bind_prefix(steps, prefix, uri, false);
	return prefix;
}

static const char *
make_step(Steps *steps, const KnownName *name)
{
	const SurveyPath *path = name->path;
	const char *axis = name->key.is_attribute ? "@" : "";

	/* XML allows colons anywhere in a name, and XPath does not. */
	if (strchr(path->local_name, ':') != NULL ||
		(has_prefix(path) && strchr("-.0123456789", path->local_name[0]) != NULL))
		return psprintf("%s*[name() = '%s']", axis, path->name);
	if (path->uri == NULL && (has_prefix(path) || name->key.is_attribute))
		return psprintf("%s%s", axis, path->name);
	if (!(name->seen & SEEN_PREFIXED) && !name->key.is_attribute && !is_ambiguous(steps, name))
		return path->local_name;
	return psprintf("%s%s:%s", axis, prefix_for(steps, path), path->local_name);
}

const char *
steps_find(Steps *steps, const SurveyPath *path)
{
	KnownName *name = known_name(steps, path);

	CHECK_FOR_INTERRUPTS();
	if (name->step == NULL)
		name->step = make_step(steps, name);
	return name->step;
}

const char *
steps_given_uri(const Steps *steps, const char *prefix)
{
	const Binding *binding = find_prefix(steps, prefix);

	return binding != NULL && binding->is_given ? binding->uri : NULL;
}

char *
steps_namespaces(const Steps *steps)
{
	StringInfoData json;
	ListCell *cell;

	initStringInfo(&json);
	foreach (cell, steps->bindings)
	{
		const Binding *binding = lfirst(cell);

		if (binding->uri != NULL)
			appendStringInfo(&json, "%c%s: %s", json.len == 0 ? '{' : ',',
							 json_string(to_server(binding->prefix)),
							 json_string(to_server(binding->uri)));
	}
	return json.len > 0 ? psprintf("%s}", json.data) : NULL;
}
