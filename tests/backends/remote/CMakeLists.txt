if(NOT TARGET kerata_remote)
  return()
endif()

# These join the conformance suite, whose cases they use.
target_sources(conformance_test PRIVATE budget_test.cpp codec_test.cpp endless_loop_test.cpp placement_test.cpp threads_test.cpp)
# By its file, because the target would bring the restricted libkerata onto the run path, beside the tests' own.
target_link_libraries(conformance_test PRIVATE $<TARGET_FILE:kerata_remote>)
add_dependencies(conformance_test kerata_remote)

# A connection lasts as long as the process, so its thread is never joined.
if(KERATA_SANITIZE STREQUAL "thread")
  add_test(NAME remote_threads COMMAND conformance_test --gtest_filter=RemoteThreads.*:RemoteBudget.*:*.ARestartedWorker*)
  set_tests_properties(remote_threads PROPERTIES LABELS sanitized ENVIRONMENT
                       TSAN_OPTIONS=suppressions=${suppressions}/grpc_races.txt:report_thread_leaks=0)
  add_dependencies(sanitized_tests conformance_test)
endif()

kerata_script_test(remote_protocol protocol_test.py)
kerata_script_test(remote_secret secret_test.py)
kerata_script_test(remote_hosts two_hosts_test.py Quick)
kerata_script_test(remote_hosts_slow two_hosts_test.py Slow SLOW)
