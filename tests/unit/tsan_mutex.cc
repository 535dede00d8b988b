// Debian's Abseil is built without ThreadSanitizer, which so cannot see its
// locks. These definitions take the library's place, tell it, and call the
// library's.

#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"

namespace {

template <typename Result, typename... Arguments>
auto Original(const void* ours) {
  Dl_info symbol;
  dladdr(ours, &symbol);
  return reinterpret_cast<Result (*)(Arguments...)>(
      dlsym(RTLD_NEXT, symbol.dli_sname));
}

// Calls the library's version of the function that this is called from, which
// so must not be inlined.
template <typename Result = void, typename... Arguments>
[[gnu::noinline]] Result CallOriginal(Arguments... arguments) {
  return Original<Result, Arguments...>(__builtin_return_address(0))(
      arguments...);
}

}  // namespace

extern "C" const char* __tsan_default_options() {
  return "ignore_noninstrumented_modules=1 halt_on_error=1";
}

[[gnu::noinline]] void absl::Mutex::Lock() {
  CallOriginal(this);
  __tsan_acquire(this);
}

[[gnu::noinline]] void absl::Mutex::Unlock() {
  __tsan_release(this);
  CallOriginal(this);
}

void absl::Mutex::ReaderLock() {
  CallOriginal(this);
  __tsan_acquire(this);
}

void absl::Mutex::ReaderUnlock() {
  __tsan_release(this);
  CallOriginal(this);
}

// The library would test a condition on another thread, unseen.
bool absl::Mutex::AwaitWithTimeout(const Condition& condition,
                                   Duration timeout) {
  for (const Time end = Now() + timeout; !condition.Eval() && Now() < end;
       Lock()) {
    Unlock();
    SleepFor(Microseconds(200));
  }
  return condition.Eval();
}

void absl::Mutex::Await(const Condition& condition) {
  AwaitWithTimeout(condition, InfiniteDuration());
}

void absl::CondVar::Wait(Mutex* mutex) {
  __tsan_release(mutex);
  CallOriginal(this, mutex);
  __tsan_acquire(mutex);
}
