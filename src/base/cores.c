/* How many cores this process may use. */
#include "postgres.h"

#include <limits.h>
#include <sched.h>
#include <unistd.h>

#include "storage/fd.h"

#include "base/cores.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* Reads up to two numbers from the start of a file. Those that are not there stay as they were. */
static void
read_numbers(const char *folder, const char *name, long long *first, long long *second)
{
	char path[MAXPGPATH];

	snprintf(path, sizeof(path), "%s/%s", folder, name);

	FILE *file = AllocateFile(path, "r");

	if (file == NULL)
		return;
	if (fscanf(file, "%lld %lld", first, second) == EOF)
		*first = 0;
	FreeFile(file);
}

/* The cores that one group's quota pays for, rounded up. Version 1 keeps it in two files. */
static int
cores_of_group(const char *folder)
{
	long long quota = 0;
	long long period = 0;
	long long unused;

	read_numbers(folder, "cpu.max", &quota, &period);
	read_numbers(folder, "cpu.cfs_quota_us", &quota, &unused);
	read_numbers(folder, "cpu.cfs_period_us", &period, &unused);
	return quota > 0 && period > 0 ? (int) Min((quota + period - 1) / period, INT_MAX) : INT_MAX;
}

/* A quota on any group above this one holds too. */
static int
cores_of_groups(const char *mount, const char *group)
{
	char folder[MAXPGPATH];
	int cores = INT_MAX;

	snprintf(folder, sizeof(folder), "%s%s", mount, group);
	for (; strlen(folder) >= strlen(mount); *strrchr(folder, '/') = '\0')
	{
		int own = cores_of_group(folder);

		cores = Min(cores, own);
	}
	return cores;
}

/* Each line of this file is "number:controllers:path"; version 2 names no controllers. */
static int
cores_by_quota(void)
{
	FILE *file = AllocateFile("/proc/self/cgroup", "r");
	char line[MAXPGPATH];
	int cores = INT_MAX;

	if (file == NULL)
		return cores;
	while (fgets(line, sizeof(line), file) != NULL)
	{
		const char *path = strchr(line, '/');
		int own = INT_MAX;

		line[strcspn(line, "\n")] = '\0';
		if (path != NULL && strncmp(line, "0::", 3) == 0)
			own = cores_of_groups(CGROUP_ROOT, path);
		else if (path != NULL && (strstr(line, ":cpu,") != NULL || strstr(line, ":cpu:") != NULL))
			own = cores_of_groups(CGROUP_ROOT "/cpu", path);
		cores = Min(cores, own);
	}
	FreeFile(file);
	return cores;
}

int
usable_cores(void)
{
	static int cores = 0;
	cpu_set_t allowed;

	if (cores == 0)
	{
		long by_mask = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
						   ? CPU_COUNT(&allowed)
						   : sysconf(_SC_NPROCESSORS_ONLN);
		int by_quota = cores_by_quota();

		cores = Max(Min(by_mask, by_quota), 1);
	}
	return cores;
}
