/*
 * Starts a preloaded sanitizer before any other library. Left to the first malloc(), it starts
 * inside a constructor that holds the C library's locale lock, and the server hangs.
 */
#ifdef FOR_THREADS
extern void start_sanitizer(void) __asm__("__tsan_init");
#else
extern void start_sanitizer(void) __asm__("__asan_init");
#endif

__attribute__((constructor)) static void
start(void)
{
	start_sanitizer();
}
