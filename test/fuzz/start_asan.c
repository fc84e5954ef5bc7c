/*
 * Starts a preloaded ASan before any other library. Left to the first malloc(), LLVM 14's starts
 * inside a constructor that holds the C library's locale lock, and the server hangs.
 */
extern void start_asan(void) __asm__("__asan_init");

__attribute__((constructor)) static void
start(void)
{
	start_asan();
}
