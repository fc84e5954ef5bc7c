/*
 * Settings by which an administrator limits what other roles may use.
 *
 * Until the library is loaded a setting is only a placeholder, which anyone may overwrite: a value
 * from PGOPTIONS replaces the server's without a trace. So the server's value is read from where
 * the server read it, and is put back if the one that replaced it is refused.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "lib/stringinfo.h"
#include "common/string.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/guc_tables.h"
#include "utils/timestamp.h"

#include "base/compat_guc.h"
#include "base/guarded.h"

/* The postmaster keeps its arguments in this file, each in double quotes. */
#define COMMAND_LINE_FILE "postmaster.opts"

/* The last value that an argument like "name=value", "-cname=value" or "--name=value" gives. */
static char *
value_on_command_line(const char *name)
{
	FILE *file = AllocateFile(COMMAND_LINE_FILE, "r");
	StringInfoData line;
	char *found = NULL;
	char *rest;

	if (file == NULL)
		return NULL;
	initStringInfo(&line);
	pg_get_line_buf(file, &line);
	FreeFile(file);
	for (char *word = strtok_r(line.data, "\"", &rest); word; word = strtok_r(NULL, "\"", &rest))
	{
		char *key;
		char *value;

		ParseLongOption(word[0] == '-' && word[1] != '\0' ? word + 2 : word, &key, &value);
		if (value != NULL && pg_strcasecmp(key, name) == 0)
			found = pstrdup(value);
		FREE_LONG_OPTION(key, value);
	}
	pfree(line.data);
	return found;
}

static char *
value_in_files(const char *name)
{
	ConfigVariable *head = NULL;
	ConfigVariable *tail = NULL;
	char *found = NULL;

	ParseConfigFile(ConfigFileName, false, NULL, 0, 0, DEBUG3, &head, &tail);
	ParseConfigFile(PG_AUTOCONF_FILENAME, false, NULL, 0, 0, DEBUG3, &head, &tail);
	for (ConfigVariable *item = head; item != NULL; item = item->next)
		if (!item->ignore && item->name != NULL && pg_strcasecmp(item->name, name) == 0)
			found = pstrdup(item->value);
	FreeConfigVariables(head);
	return found;
}

/* NULL if the server leaves the setting at its default. */
static char *
servers_value(const char *name, GucSource *source)
{
	char *value = value_on_command_line(name);

	*source = value != NULL ? PGC_S_ARGV : PGC_S_FILE;
	return value != NULL ? value : value_in_files(name);
}

static int
meaning(const Limit *limit, int value)
{
	return value == 0 && limit->meaning_of_zero != NULL ? limit->meaning_of_zero() : value;
}

static int
servers_limit(Limit *limit)
{
	if (limit->servers_as_of != PgReloadTime)
	{
		GucSource source;
		char *text = servers_value(limit->name, &source);
		int value;

		if (text == NULL || !parse_int(text, &value, limit->unit, NULL) || value < limit->least ||
			value > limit->most)
			value = limit->initial;
		limit->servers = meaning(limit, value);
		limit->servers_as_of = PgReloadTime;
	}
	return limit->servers;
}

/*
 * The library may be loaded inside a SECURITY DEFINER function, whose owner did not set the value.
 */
static bool
is_set_by_superuser(const Limit *limit, int value)
{
	if (!limit->is_being_defined && IsTransactionState())
		return superuser();
	return (limit->is_being_defined && value == limit->set_by_superuser) ||
		   strcmp(GetConfigOption("is_superuser", false, false), "on") == 0;
}

bool
limit_allows(Limit *limit, int value, GucSource source)
{
	/*
	 * A parallel worker's values were checked in its leader, and stored ones when they were stored.
	 */
	if (source > PGC_S_ARGV && source < PGC_S_CLIENT)
		limit->granted = meaning(limit, value);
	if (source < PGC_S_CLIENT || InitializingParallelWorker || is_set_by_superuser(limit, value))
		return true;

	/* A role may use what it was granted, but may not store it for others. */
	int most = Max(servers_limit(limit), source == PGC_S_TEST ? 0 : limit->granted);

	if (meaning(limit, value) <= most)
		return true;
	GUC_check_errcode(ERRCODE_INSUFFICIENT_PRIVILEGE);
	GUC_check_errmsg("permission denied to raise \"%s\"", limit->name);
	GUC_check_errdetail("Only a superuser may set it above %d%s.", most,
						limit->unit == GUC_UNIT_KB     ? " kB"
						: limit->unit == GUC_UNIT_BYTE ? " bytes"
													   : "");
	return false;
}

/* The placeholder's current value, if the server or a superuser gave it, and otherwise NULL. */
static char *
trusted_value(const struct config_generic *placeholder)
{
	if (placeholder == NULL || placeholder->source == PGC_S_DEFAULT ||
		placeholder->scontext == PGC_USERSET || placeholder->scontext == PGC_BACKEND)
		return NULL;

	const char *value = *((const struct config_string *) placeholder)->variable;

	return value != NULL ? pstrdup(value) : NULL;
}

static void
put_back(const char *name, const char *value, GucSource source)
{
	set_config_option(name, value, PGC_SIGHUP, source, GUC_ACTION_SET, true, WARNING, false);
}

void
limit_define(Limit *limit)
{
	const struct config_generic *placeholder = setting_find(limit->name);
	bool had_placeholder = placeholder != NULL;
	const char *text = trusted_value(placeholder);
	GucSource source;

	if (text == NULL || !parse_int(text, &limit->set_by_superuser, limit->unit, NULL))
		limit->set_by_superuser = -1;
	limit->is_being_defined = true;
	DefineCustomIntVariable(limit->name, limit->description, limit->details, limit->variable,
							limit->initial, limit->least, limit->most, PGC_USERSET,
							limit->unit | GUC_ALLOW_IN_PARALLEL, limit->check, NULL, NULL);
	limit->is_being_defined = false;
	if (had_placeholder && IsUnderPostmaster &&
		setting_find(limit->name)->reset_source == PGC_S_DEFAULT &&
		(text = servers_value(limit->name, &source)) != NULL)
		put_back(limit->name, text, source);
}

/*
 * A refused value may have hidden one for the role or the database, so then nothing is allowed. A
 * parallel worker is told only its leader's current value, so there any value hides the others.
 */
void
allow_list_define(const char *name, const char *description, const char *details, char **variable,
				  const char *initial, GucStringCheckHook check, GucStringAssignHook assign)
{
	const struct config_generic *placeholder = setting_find(name);
	bool may_hide =
		placeholder != NULL && (placeholder->reset_source != PGC_S_DEFAULT ||
								(IsInParallelMode() && placeholder->source != PGC_S_DEFAULT));

	DefineCustomStringVariable(name, description, details, variable, initial, PGC_SUSET,
							   GUC_LIST_INPUT | GUC_ALLOW_IN_PARALLEL, check, assign, NULL);
	if (may_hide && IsUnderPostmaster && setting_find(name)->reset_source == PGC_S_DEFAULT)
		put_back(name, "", PGC_S_CLIENT);
}
