# One program holds every target. scripts/fuzz picks one with IDLEASE_FUZZ_TARGET.
add_executable(fuzz targets.cc)
foreach(part agent/shell/agent_metrics agent/shell/http_request agent/shell/http_session allocator/core/store/record_format
    allocator/core/store/stored_schema allocator/shell/stores/zookeeper/ensemble common/io/address common/io/files
    common/io/metrics common/io/options common/io/version)
  target_sources(fuzz PRIVATE ${PROJECT_SOURCE_DIR}/${part}.cc)
endforeach()
target_link_libraries(fuzz PRIVATE agent_core idlease_link Boost::program_options Boost::url prometheus-cpp::core)
target_compile_definitions(fuzz PRIVATE IDLEASE_VERSION="fuzz")
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
