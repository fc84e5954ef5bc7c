/*
 * The folder in which drivers keep compiled kernels.
 *
 * They load code from it, so it belongs to the server's user alone. It is in the data directory,
 * under a name that base backups and pg_rewind leave out. An administrator's POCL_CACHE_DIR wins.
 */
#include "postgres.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "device/internal.h"

#define CACHE_NAME "pgsql_tmp.gpuxml"
#define LOCK_POLL_MS 20

static const char *
cache_folder(void)
{
	static char folder[MAXPGPATH];

	if (folder[0] == '\0')
	{
		const char *chosen = getenv("POCL_CACHE_DIR");

		if (chosen != NULL && *chosen != '\0')
			strlcpy(folder, chosen, sizeof(folder));
		else
			snprintf(folder, sizeof(folder), "%s/" CACHE_NAME, DataDir);
	}
	return folder;
}

/* PoCL aborts on an empty compiled file, such as a power cut leaves. It rebuilds a missing one. */
static int
remove_if_empty(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	const char *suffix = strrchr(path + walk->base, '.');

	if (kind == FTW_F && status->st_size == 0 && strstr(path, "/tempfile") == NULL &&
		suffix != NULL && (strcmp(suffix, ".so") == 0 || strcmp(suffix, ".bc") == 0))
		unlink(path);
	return 0;
}

void
cache_prepare(void)
{
	const char *folder = cache_folder();

	if (mkdir(folder, S_IRWXU) != 0 && errno != EEXIST)
		ereport(LOG, errcode_for_file_access(),
				errmsg("could not create directory \"%s\": %m", folder));
	setenv("POCL_CACHE_DIR", folder, true);
	setenv("CUDA_CACHE_PATH", psprintf("%s/nvidia", folder), false);
	nftw(folder, remove_if_empty, 8, FTW_PHYS);
}

/* An empty file records each program that has been built, so its cost is known before starting. */
static void
marker_path(char *path, const Program *program, DeviceType type)
{
	snprintf(path, MAXPGPATH, "%s/built-%s-%s", cache_folder(), device_type_name(type),
			 program->digest);
}

bool
cache_is_warm(const Program *program, DeviceType type)
{
	char path[MAXPGPATH];

	marker_path(path, program, type);
	return access(path, F_OK) == 0;
}

void
cache_mark_warm(const Program *program, DeviceType type)
{
	char path[MAXPGPATH];

	marker_path(path, program, type);

	int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

	if (file >= 0)
		close(file);
}

/*
 * Lets one backend compile while the others wait for its result. Returns a descriptor to close, or
 * -1 if locking is not possible. The wait can be cancelled.
 */
int
cache_lock(void)
{
	for (;;)
	{
		int file = open(cache_folder(), O_RDONLY | O_CLOEXEC);

		if (file < 0 || flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
			return file;
		close(file);
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, LOCK_POLL_MS,
						 PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
}
