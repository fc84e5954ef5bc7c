/* The gpuxml.* settings that several parts read. Sizes are in bytes unless named otherwise. */
#ifndef GPUXML_SETTINGS_H
#define GPUXML_SETTINGS_H

extern char *gpuxml_device;
extern int gpuxml_batch_size; /* 0 leaves it to the device; see run_batch_size() */
extern int gpuxml_max_record_size;
extern int gpuxml_max_device_memory_kb;
extern bool gpuxml_gpu_shape;
extern bool gpuxml_profile;

extern void settings_define(void);

#endif
