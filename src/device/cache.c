/*
 * The folder in which drivers keep compiled kernels.
 *
 * They load code from it, so it belongs to the server's user alone. It is in the data directory,
 * under a name that base backups and pg_rewind leave out. An administrator's POCL_CACHE_DIR wins.
 */
#include "postgres.h"

#include <fcntl.h>
#include <ftw.h>
#include <link.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "device/internal.h"

#define CACHE_NAME "pgsql_tmp.gpuxml"
#define LOCK_POLL_MS 20

/* Far more than all the kernels take. */
#define MIN_FREE_BYTES ((uint64) 64 * 1024 * 1024)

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

/* A linker writes the table of sections last, and its final entry is never blank. */
static bool
library_is_whole(int file, off_t size)
{
	ElfW(Ehdr) header;
	ElfW(Shdr) last;

	if (pread(file, &header, sizeof(header), 0) != sizeof(header) ||
		memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_shoff > (uint64) size)
		return false;

	off_t at = (off_t) (header.e_shoff + (header.e_shnum - 1) * sizeof(last));

	return pread(file, &last, sizeof(last), at) == sizeof(last) && last.sh_type != SHT_NULL;
}

/* LLVM's bitcode is a signature and a chain of blocks, each with its length in words. */
static bool
bitcode_is_whole(int file, off_t size)
{
	enum
	{
		START_OF_BLOCK = 1,
		STRING_TABLE = 23
	};
	uint32 words[2] = {0};
	off_t at = 4;

	if (pread(file, words, 4, 0) != 4 || memcmp(words, "BC\xc0\xde", 4) != 0)
		return false;
	while (pread(file, words, sizeof(words), at) == sizeof(words) &&
		   (words[0] & 3) == START_OF_BLOCK)
	{
		at += (off_t) sizeof(words) + (off_t) words[1] * 4;
		if ((words[0] >> 2 & 0xff) == STRING_TABLE)
			return at <= size;
	}
	return false;
}

/*
 * PoCL aborts on a compiled file that is cut short or blank, such as a power cut leaves, and
 * rebuilds a missing one. It writes each under a temporary name first.
 */
static int
remove_if_damaged(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	const char *name = path + walk->base;
	const char *suffix = strrchr(name, '.');
	bool is_program = strcmp(name, "program.bc") == 0;
	bool is_kernel = strncmp(name, "run_", 4) == 0 && suffix != NULL && strcmp(suffix, ".so") == 0;
	int file = kind == FTW_F && (is_program || is_kernel) ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	if (file < 0)
		return 0;
	if (!(is_program ? bitcode_is_whole : library_is_whole)(file, status->st_size))
		unlink(path);
	close(file);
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
	nftw(folder, remove_if_damaged, 8, FTW_PHYS);
}

/* PoCL aborts if it cannot store or load a kernel. Leaves the reason in device->failure. */
bool
cache_is_writable(Device *device)
{
	const char *folder = cache_folder();
	const char *problem;
	struct statvfs disk;

	if (access(folder, W_OK) != 0 || statvfs(folder, &disk) != 0)
		problem = strerror(errno);
	else if (disk.f_blocks > 0 && (uint64) disk.f_bavail * disk.f_frsize < MIN_FREE_BYTES)
		problem = "its disk is full";
	else if (disk.f_flag & ST_NOEXEC)
		problem = "its disk is mounted noexec";
	else
		return true;
	snprintf(device->failure, sizeof(device->failure),
			 "the kernel cache \"%.400s\" is unusable: %s", folder, problem);
	device->failed_at_ms = clock_ms();
	return false;
}

/*
 * Each program, and each kernel that PoCL compiles, has a marker file. It is locked while a backend
 * compiles, and is empty until one has.
 */
static void
marker_path(char *path, const Program *program, const Kernel *kernel, bool gpu_shape)
{
	snprintf(path, MAXPGPATH, "%s/built-%s-%s-%s", cache_folder(), gpu_shape ? "gpu" : "cpu",
			 program->digest, kernel != NULL ? kernel->name : program->name);
}

static bool
is_marked(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && status.st_size > 0;
}

bool
cache_is_warm(const Program *program, DeviceType type)
{
	char path[MAXPGPATH];

	marker_path(path, program, NULL, type == DEVICE_GPU);
	return is_marked(path);
}

/*
 * Lets one backend compile a program or a kernel while the others wait for its result. Returns what
 * to give cache_unlock(): -1 if it is compiled or cannot be locked. The wait can be cancelled.
 */
int
cache_lock(const Program *program, const Kernel *kernel, bool gpu_shape)
{
	char path[MAXPGPATH];

	marker_path(path, program, kernel, gpu_shape);
	while (!is_marked(path))
	{
		int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

		if (file < 0 || flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
			return file;
		close(file);
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, LOCK_POLL_MS,
						 PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
	return -1;
}

void
cache_unlock(int lock, bool compiled)
{
	if (lock < 0)
		return;
	if (compiled && ftruncate(lock, 1) != 0)
		errno = 0; /* the next backend takes the lock again, which is harmless */
	close(lock);
}
