find_package(Protobuf CONFIG QUIET)
find_package(gRPC CONFIG QUIET)
find_package(OpenSSL 3 QUIET)
if(NOT (Protobuf_FOUND AND gRPC_FOUND AND OpenSSL_FOUND))
  message(STATUS "gRPC, Protobuf or OpenSSL was not found: building without remote devices")
  return()
endif()

# worker.descriptors lets tests in Python speak the protocol.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/worker.pb.cc ${generated}/worker.grpc.pb.cc ${generated}/worker.descriptors
  BYPRODUCTS ${generated}/worker.pb.h ${generated}/worker.grpc.pb.h
  COMMAND protobuf::protoc --proto_path=${CMAKE_CURRENT_SOURCE_DIR}/protocol --cpp_out=${generated}
          --grpc_out=${generated} --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
          --descriptor_set_out=${generated}/worker.descriptors worker.proto
  DEPENDS protocol/worker.proto)
add_custom_target(kerata_wire_sources DEPENDS ${generated}/worker.pb.cc)
add_dependencies(kerata_generated kerata_wire_sources)
add_library(kerata_wire OBJECT ${generated}/worker.pb.cc ${generated}/worker.grpc.pb.cc)
add_dependencies(kerata_wire kerata_wire_sources)
target_include_directories(kerata_wire SYSTEM PUBLIC ${generated})
target_link_libraries(kerata_wire PUBLIC gRPC::grpc++ protobuf::libprotobuf)
# In any build type: without it, Abseil's headers call functions that only a debug build of Abseil has.
target_compile_definitions(kerata_wire PUBLIC NDEBUG)

kerata_module(remote LIBRARIES kerata_wire OpenSSL::Crypto absl::log_globals)

# gRPC's headers are slow to compile, and the bytes are moved by its own code: so few batches, lightly optimized.
set_target_properties(kerata_wire kerata_remote PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(kerata_wire PRIVATE -O0)
if(KERATA_SANITIZE STREQUAL "thread")
  target_compile_options(kerata_wire PRIVATE ${sanitizer_flags})  # Under it, each message has one more member.
endif()
if(NOT KERATA_SANITIZE)
  target_compile_options(kerata_remote PRIVATE $<$<CONFIG:Release>:-O1>)
endif()
