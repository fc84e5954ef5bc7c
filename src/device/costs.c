/*
 * What this server has measured about its devices. Each figure is a running mean in a small file,
 * so that new backends know it, and nothing is lost if two write at once but one measurement.
 */
#include "postgres.h"

#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "device/internal.h"

#define UNMEASURED (-1.0)
#define WEIGHT_OF_LATEST 0.3

/* A device that was once found slow is not used, and so would never be measured again. */
#define EXPIRY_SECONDS (24 * 60 * 60)

/* A backend goes to a figure's file no more often than this. */
#define FILE_INTERVAL_MS 1000.0

#define MAX_FIGURES 256

typedef struct Figure
{
	const char *name; /* a literal, or a program's */
	DeviceType type;
	int threads;
	double value;
	double read_ms;
	double written_ms;
} Figure;

static const char start_name[] = "start";
static const char round_trip_name[] = "round-trip";

static int
open_file(const Figure *figure, int flags)
{
	char path[MAXPGPATH];

	snprintf(path, sizeof(path), "%s/cost-%s-%s-%d", server_folder(), figure->name,
			 device_type_name(figure->type), figure->threads);
	return open(path, flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

static void
read_file(Figure *figure)
{
	int file = open_file(figure, O_RDONLY);
	char text[32] = "";
	struct stat status;

	figure->read_ms = clock_ms();
	figure->value = UNMEASURED;
	if (file < 0)
		return;
	if (fstat(file, &status) == 0 && time(NULL) - status.st_mtime < EXPIRY_SECONDS &&
		read(file, text, sizeof(text) - 1) > 0)
		figure->value = strtod(text, NULL);
	if (!isfinite(figure->value) || figure->value <= 0)
		figure->value = UNMEASURED;
	close(file);
}

static Figure *
find_figure(const char *name, DeviceType type, int threads)
{
	static Figure figures[MAX_FIGURES];
	static int count;
	Figure *figure = figures;

	while (figure < figures + count &&
		   (figure->name != name || figure->type != type || figure->threads != threads))
		figure++;
	if (figure == figures + count)
	{
		count %= MAX_FIGURES;
		figure = &figures[count++];
		*figure = (Figure){name, type, threads, .read_ms = -INFINITY, .written_ms = -INFINITY};
	}
	if (clock_ms() - figure->read_ms > FILE_INTERVAL_MS)
		read_file(figure);
	return figure;
}

static void
record(Figure *figure, double value)
{
	char text[32];

	figure->value =
		figure->value < 0 ? value : figure->value + WEIGHT_OF_LATEST * (value - figure->value);
	if (clock_ms() - figure->written_ms < FILE_INTERVAL_MS)
		return;
	figure->written_ms = clock_ms();

	/* Every figure has the same length, so a reader never finds the file cut short. */
	int length = snprintf(text, sizeof(text), "%-15.6g\n", figure->value);
	int file = open_file(figure, O_WRONLY | O_CREAT);

	if (file < 0)
		return;
	if (write(file, text, length) != length)
		errno = 0; /* the figure then counts as unmeasured */
	close(file);
}

/* Loading the drivers and making a context. */
double
start_ms(DeviceType type)
{
	return find_figure(start_name, type, 0)->value;
}

/* Queueing a command and waiting for it. */
double
round_trip_ms(DeviceType type)
{
	return find_figure(round_trip_name, type, 0)->value;
}

/* The time in kernels and transfers, over the `host_ms` that the call was chosen for. */
double
time_ratio(const Program *program, DeviceType type, int threads)
{
	return find_figure(program->name, type, type == DEVICE_HOST ? threads : 0)->value;
}

void
record_start(DeviceType type, double ms, double round_trip)
{
	record(find_figure(start_name, type, 0), ms);
	record(find_figure(round_trip_name, type, 0), round_trip);
}

void
record_time_ratio(const Program *program, DeviceType type, int threads, double ratio)
{
	record(find_figure(program->name, type, type == DEVICE_HOST ? threads : 0), ratio);
}
