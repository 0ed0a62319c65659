# GCC 12 sees uninitialised members in the inactive side of a variant.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

add_subdirectory(simulation)
