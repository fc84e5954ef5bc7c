/* How many cores this process may use. */
#ifndef GPUXML_BASE_CORES_H
#define GPUXML_BASE_CORES_H

/* The fewer of those in its affinity mask and those that its control groups' quotas pay for. */
extern int usable_cores(void);

#endif
