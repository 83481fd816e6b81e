kerata_room(cpu LIBRARIES DNNL::dnnl Eigen3::Eigen hwy::hwy)

# Unoptimized kernels are too slow even for tests. Fused multiply-adds are asked for by name, so that an elementwise op
# rounds the same whether or not it is fused.
target_compile_options(kerata_cpu PRIVATE $<$<NOT:$<CONFIG:Release>>:-O2> -ffp-contract=off)

# Highway compiles each of these files once for each instruction set, by including it again.
file(GLOB vector_sources CONFIGURE_DEPENDS simd/*.cpp)
set_source_files_properties(${vector_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Eigen is slow to compile, so a change to another file should not compile it again.
set_source_files_properties(steps/eigen.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
