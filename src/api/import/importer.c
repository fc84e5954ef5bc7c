/* Runs a design's script through SPI, with the source as a parameter. */
#include "postgres.h"

#include "access/htup_details.h"
#include "executor/spi.h"

#include "api/import/append.h"
#include "api/import/importer.h"
#include "api/import/script.h"

static void
refuse_existing(const Design *design)
{
	ListCell *cell;

	foreach (cell, design->tables)
	{
		const ImportTable *table = lfirst(cell);

		if (!OidIsValid(table->relid) && OidIsValid(existing_table(design, table->name)))
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
					errmsg("relation \"%s\" already exists", table->name),
					errhint("To add rows to it, set the option \"if_exists\" to \"append\". The "
							"option \"table\" can name another schema."));
	}
}

void
define_tables(const Design *design)
{
	ListCell *cell;

	refuse_existing(design);
	SPI_connect();
	if (SPI_execute(definitions_sql(design), false, 0) < 0)
		elog(ERROR, "could not define the tables");
	SPI_finish();
	foreach (cell, design->notes)
		ereport(NOTICE, errmsg_internal("%s", (char *) lfirst(cell)));
}

void
importer_add(Importer *importer, Outcome more)
{
	ListCell *cell;

	foreach (cell, importer->outcomes)
	{
		Outcome *outcome = lfirst(cell);

		if (outcome->relid != more.relid)
			continue;
		outcome->rows_loaded += more.rows_loaded;
		outcome->rows_rejected += more.rows_rejected;
		return;
	}

	MemoryContext caller = MemoryContextSwitchTo(importer->context);

	importer->outcomes =
		lappend(importer->outcomes, memcpy(palloc(sizeof(Outcome)), &more, sizeof(Outcome)));
	MemoryContextSwitchTo(caller);
}

void
importer_run(Importer *importer, const Design *design, const char *source, Datum value, Oid type)
{
	ListCell *cell;

	define_tables(design);
	SPI_connect();
	foreach (cell, design->loads)
	{
		char *sql = load_sql(design, lfirst(cell), source, importer->schema);

		if (SPI_execute_with_args(sql, 1, &type, &value, NULL, false, 0) != SPI_OK_SELECT ||
			SPI_tuptable->tupdesc->natts != 3)
			elog(ERROR, "could not run a load");
		for (uint64 i = 0; i < SPI_processed; i++)
		{
			Datum values[3];
			bool nulls[lengthof(values)];

			heap_deform_tuple(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, values, nulls);
			importer_add(importer, (Outcome){DatumGetObjectId(values[0]), DatumGetInt64(values[1]),
											 DatumGetInt64(values[2])});
		}
	}
	SPI_finish();
}
