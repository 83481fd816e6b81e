find_package(Protobuf CONFIG QUIET)
find_package(ONNX 1.19 CONFIG QUIET)
if(NOT (Protobuf_FOUND AND ONNX_FOUND))
  message(STATUS "ONNX or Protobuf was not found: building without export to ONNX")
  return()
endif()

kerata_module(onnx LIBRARIES ONNX::onnx_proto protobuf::libprotobuf)
# In any build type: without it, Abseil's headers call functions that only a debug build of Abseil has.
target_compile_definitions(kerata_onnx PRIVATE NDEBUG)
target_compile_options(kerata_onnx PRIVATE $<$<CONFIG:Release>:-O1>)
