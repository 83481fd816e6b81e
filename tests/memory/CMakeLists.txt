# The memory benchmark at a small size. With malloc's caches off, its count is exact. A sanitizer replaces malloc.
if(NOT KERATA_SANITIZE)
  add_test(NAME memory COMMAND bench_memory 5000 20)
  set_tests_properties(memory PROPERTIES ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
endif()
