/* Loads that take each file once: the options file_log and on_file_error. */
#ifndef GPUXML_STORE_FILE_LOG_H
#define GPUXML_STORE_FILE_LOG_H

#include "io/source.h"

typedef struct FileLog FileLog;

typedef struct FileCounts
{
	int64 loaded;
	int64 rejected;
} FileCounts;

/* Loads the one file of a source, or raises an error. */
typedef FileCounts FileLoader(Source *file, void *argument);

/* For a FileLoader, once it has read the file: the entry has to stand for what was read. */
extern void file_check_unchanged(const Source *file);

/* Reads the two options. Returns NULL if there is no log. */
extern FileLog *file_log_open(Options *options);

/*
 * The files that file_log_run() would read. `target` is a table's name as qualified_table_name()
 * spells it. Other loads of it through this log wait until the transaction ends.
 */
extern Source *file_log_new_files(FileLog *log, const char *target, const Source *source);

/* Calls `step`, and writes no entry. Returns false if on_file_error has undone it for a fault. */
extern bool file_log_try(const FileLog *log, Source *files, FileLoader *step, void *argument);

/*
 * Calls `load` for each file of the source that the log does not yet have for `target`, and writes
 * its entry. A file that has changed since its entry is an error unless `may_reload`.
 */
extern void file_log_run(FileLog *log, const char *target, const Source *source, bool may_reload,
						 FileLoader *load, void *argument);

#endif
