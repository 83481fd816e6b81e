kerata_script_test(exports exports_test.py)
kerata_script_test(pins pins_test.py)
kerata_script_test(lint_cache lint_cache_test.py)
kerata_script_test(completion completion_test.py)
if(KERATA_INSTALL)
  kerata_script_test(install consumers_test.py SLOW)  # make test-install
endif()
