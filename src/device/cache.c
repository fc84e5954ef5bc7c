/*
 * The folder that holds compiled programs: our binaries of them, and what drivers keep.
 *
 * Code is loaded from it, so it belongs to the server's user alone. An administrator's
 * POCL_CACHE_DIR may name it, and then several servers can share it.
 */
#include "postgres.h"

#include <fcntl.h>
#include <ftw.h>
#include <link.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/hashfn.h"
#include "miscadmin.h"

#include "device/internal.h"

/* Base backups leave out any name that starts like this, and pg_rewind any below the top folder. */
#define SERVER_FOLDER "base/pgsql_tmp.gpuxml"

/* Far more than all the kernels take. */
#define MIN_FREE_BYTES ((uint64) 64 * 1024 * 1024)

static char cache_folder[MAXPGPATH];

static void
make_folder(const char *folder)
{
	if (mkdir(folder, S_IRWXU) != 0 && errno != EEXIST)
		ereport(LOG, errcode_for_file_access(),
				errmsg("could not create directory \"%s\": %m", folder));
}

/* For what concerns this server alone. It is also the default for the cache. */
const char *
server_folder(void)
{
	static char folder[MAXPGPATH];

	if (folder[0] == '\0')
	{
		snprintf(folder, sizeof(folder), "%s/" SERVER_FOLDER, DataDir);
		make_folder(folder);
	}
	return folder;
}

void
cache_prepare(void)
{
	const char *chosen = getenv("POCL_CACHE_DIR");
	char nvidia[MAXPGPATH];

	strlcpy(cache_folder, chosen != NULL && *chosen != '\0' ? chosen : server_folder(),
			sizeof(cache_folder));
	make_folder(cache_folder);
	snprintf(nvidia, sizeof(nvidia), "%s/nvidia", cache_folder);
	setenv("POCL_CACHE_DIR", cache_folder, true);
	setenv("CUDA_CACHE_PATH", nvidia, false);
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
cache_remove_damaged(void)
{
	nftw(cache_folder, remove_if_damaged, 8, FTW_PHYS);
}

/* PoCL aborts if it cannot store or load a kernel. */
bool
cache_is_usable(char *problem, size_t size)
{
	char text[PG_STRERROR_R_BUFLEN];
	const char *reason;
	struct statvfs disk;

	if (access(cache_folder, W_OK) != 0 || statvfs(cache_folder, &disk) != 0)
		reason = strerror_r(errno, text, sizeof(text));
	else if (disk.f_blocks > 0 && (uint64) disk.f_bavail * disk.f_frsize < MIN_FREE_BYTES)
		reason = "its disk is full";
	else if (disk.f_flag & ST_NOEXEC)
		reason = "its disk is mounted noexec";
	else
		return true;
	snprintf(problem, size, "the kernel cache \"%.400s\" is unusable: %s", cache_folder, reason);
	return false;
}

void
binary_path(char *path, const Program *program, const Device *device, bool gpu_shape)
{
	snprintf(path, MAXPGPATH, "%s/%s-%s-%016llx-%s.binary", cache_folder, program->name,
			 program->digest, (unsigned long long) device->key, gpu_shape ? "gpu" : "cpu");
}

/* A file ends with this, because drivers crash on a damaged binary. */
static uint64
checksum(const unsigned char *bytes, size_t size)
{
	return hash_bytes_extended(bytes, (int) size, size);
}

/* Returns memory from malloc(), or NULL if the file is missing or damaged. */
unsigned char *
binary_read(const char *path, size_t *size)
{
	int file = open(path, O_RDONLY | O_CLOEXEC);
	unsigned char *bytes = NULL;
	struct stat status;
	uint64 expected = 0;

	if (file < 0)
		return NULL;
	if (fstat(file, &status) == 0 && status.st_size > (off_t) sizeof(expected) &&
		status.st_size < PG_INT32_MAX)
	{
		*size = status.st_size - sizeof(expected);
		bytes = malloc(*size);
	}
	if (bytes != NULL && (read(file, bytes, *size) != (ssize_t) *size ||
						  read(file, &expected, sizeof(expected)) != sizeof(expected) ||
						  checksum(bytes, *size) != expected))
	{
		free(bytes);
		bytes = NULL;
	}
	close(file);
	return bytes;
}

/* The caller holds the binary's lock. If this fails, the program is compiled again next time. */
void
binary_write(const char *path, const unsigned char *bytes, size_t size)
{
	uint64 sum = checksum(bytes, size);
	char draft[MAXPGPATH];

	snprintf(draft, sizeof(draft), "%s.new", path);

	int file = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);

	if (file < 0)
		return;

	bool is_whole =
		write(file, bytes, size) == (ssize_t) size && write(file, &sum, sizeof(sum)) == sizeof(sum);

	if (close(file) != 0 || !is_whole || rename(draft, path) != 0)
		unlink(draft);
}

/* Returns a descriptor that holds the lock until it is closed, or -1 with errno set. */
int
file_lock(const char *path, bool wait)
{
	int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

	if (file < 0 || flock(file, LOCK_EX | (wait ? 0 : LOCK_NB)) == 0)
		return file;

	int reason = errno;

	close(file);
	errno = reason;
	return -1;
}
