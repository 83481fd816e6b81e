# What KERATA_SANITIZE changes: the flags, and which test programs `ctest -L sanitized` runs, and how.
set(sanitizer_flags)
set(sanitized_tests ".*")
set(unsanitizable_cases)
set(suppressions ${PROJECT_SOURCE_DIR}/tests/sanitizers)

if(KERATA_SANITIZE STREQUAL "address")
  set(sanitizer_flags -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  set(sanitizer_environment ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
                            LSAN_OPTIONS=suppressions=${suppressions}/leaks.txt:print_suppressions=0)
elseif(KERATA_SANITIZE STREQUAL "thread")
  set(sanitizer_flags -fsanitize=thread)
  set(sanitizer_environment TSAN_OPTIONS=allocator_may_return_null=1:suppressions=${suppressions}/exception_races.txt)
  set(sanitized_tests "^(checkpoints|core|cpu|data|serving|train)$")
  # XLA calls back from threads whose synchronization the sanitizer cannot see.
  set(unsanitizable_cases ":*/AnyDevice.*/1")
elseif(KERATA_SANITIZE)
  message(FATAL_ERROR "KERATA_SANITIZE must be address or thread, not ${KERATA_SANITIZE}")
endif()

if(KERATA_SANITIZE)
  # A sanitizer reserves terabytes of address space, so it cannot run under a cap on that.
  string(APPEND unsanitizable_cases ":*UnderAMemoryCap.*")
  add_link_options(${sanitizer_flags})
  add_custom_target(sanitized_tests)
endif()
