// LeakSanitizer asks for this. Lavapipe leaks a little inside LLVM with each shader that it compiles.
extern "C" __attribute__((visibility("default"))) const char* __lsan_default_suppressions() {
  return "leak:libLLVM\n";
}
