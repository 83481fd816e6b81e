kerata_script_test(exports exports_test.py)
kerata_script_test(pins pins_test.py)
kerata_script_test(lint_cache lint_cache_test.py)
kerata_script_test(completion completion_test.py)
if(KERATA_INSTALL)
  kerata_script_test(install consumers_test.py SLOW)  # make test-install
endif()
if(KERATA_BUILD_PYTHON)
  kerata_script_test(wheel wheel_test.py SLOW)  # make test-install
  kerata_script_test(wheel_beside_frameworks wheel_test.py Neighbours SLOW FRAMEWORKS)
endif()
