/* Captures from a program's own code. Copy this file into your project: it is C and C++, and there is nothing to link.
 *
 *     gpuwhy_begin_capture();
 *     ... submit the work ...
 *     gpuwhy_end_capture();
 *
 * Run the program with `gpuwhy capture --programmatic -o FILE -- PROGRAM`. The first pair of calls with a submit
 * between them is captured. Run in any other way, both do nothing and return 0.
 *
 * Call them from any thread, but not from a callback of Vulkan's. Command buffers may be recorded before the first.
 */
#ifndef GPUWHY_H
#define GPUWHY_H

#if defined(__linux__) && defined(__GNUC__)

/* Weak, so that glibc before 2.34 needs no -ldl, except in an executable that is not position-independent. */
static void* gpuwhy_dlsym(void* library, const char* name) __attribute__((weakref("dlsym")));

static __inline__ int gpuwhy_call(const char* name) {
  void* (*volatile look_up)(void*, const char*) = gpuwhy_dlsym;
  void* everywhere;
  void* address;
  int (*function)(void); /* NOLINT(modernize-redundant-void-arg) */
  if (!look_up) return 0;
  __builtin_memset(&everywhere, 0, sizeof everywhere); /* RTLD_DEFAULT */
  address = look_up(everywhere, name);
  if (!address) return 0;
  __builtin_memcpy(&function, &address, sizeof function);
  return function();
}

#else

static __inline int gpuwhy_call(const char* name) {
  (void)name;
  return 0;
}

#endif

/* Returns 1 if gpuwhy will capture what is submitted from now on. */
static __inline int gpuwhy_begin_capture(void) { /* NOLINT(modernize-redundant-void-arg) */
  return gpuwhy_call("gpuwhy_begin_capture_1");
}

/* Returns 1 if something was captured. gpuwhy then ends the program, unless it was given --keep-running. */
static __inline int gpuwhy_end_capture(void) { /* NOLINT(modernize-redundant-void-arg) */
  return gpuwhy_call("gpuwhy_end_capture_1");
}

#endif
