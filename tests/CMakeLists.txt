add_subdirectory(simulation)

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

set(test_timeout 400)
if(CMAKE_CXX_FLAGS MATCHES sanitize)
  set(test_timeout 1200)  # Tests of scale take fifteen times as long.
endif()

# The property tests are seeded. Run a program by hand, without RC_PARAMS, to try other cases.
function(idlease_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gtest_main)
  target_compile_options(${name} PRIVATE -O0)  # It halves their build. The code that they test is still optimised.
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES TIMEOUT ${test_timeout} ENVIRONMENT "RC_PARAMS=seed=1 max_success=300")
endfunction()

file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS unit/*_test.cc)
list(FILTER unit_tests EXCLUDE REGEX allocation_test)
idlease_tests(unit_tests SOURCES ${unit_tests} LIBRARIES simulation allocator_shell rapidcheck)
set_source_files_properties(unit/allocator/store/stored_schema_test.cc PROPERTIES
  COMPILE_DEFINITIONS IDLEASE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
idlease_tests(allocation_test SOURCES unit/agent/allocation_test.cc LIBRARIES simulation)

find_library(FAKETIME_LIBRARY libfaketimeMT.so.1 PATH_SUFFIXES faketime REQUIRED)
foreach(preload real_timers die_at_output die_at_step scripted_dns snapshot)
  add_library(${preload} MODULE preload/${preload}.cc)
  # They are also loaded into programs that have no sanitizer.
  target_compile_options(${preload} PRIVATE -fno-sanitize=all)
  target_link_options(${preload} PRIVATE -fno-sanitize=all)
endforeach()
idlease_library(test_support support cli)
target_compile_definitions(test_support PRIVATE
  IDLEASE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" IDLEASE_CLOCK_LIBRARIES="$<TARGET_FILE:real_timers>:${FAKETIME_LIBRARY}")
add_dependencies(test_support idlease idlease-agent idlease-allocator real_timers die_at_output die_at_step scripted_dns snapshot shortener)

file(GLOB_RECURSE integration_tests CONFIGURE_DEPENDS integration/*_test.cc)
idlease_tests(integration_tests SOURCES ${integration_tests} LIBRARIES test_support agent_shell allocator_shell idlease::client)
idlease_program(forking_caller forking_caller idlease::client)
# A module with its own copy of the library inside, as a binding for another language has.
add_library(client_module MODULE $<TARGET_OBJECTS:idlease_client> $<TARGET_OBJECTS:idlease_link>)
target_link_options(client_module PRIVATE LINKER:-Bsymbolic)
add_dependencies(integration_tests forking_caller client_module)
add_test(NAME System.TheReferenceManualsAndCompletionFollowTheHelp COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/system/help.sh ${PROJECT_BINARY_DIR})
# Each of these makes network namespaces of its own.
add_test(NAME System.TheDeploymentGuideWorksAcrossHosts COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/system/hosts.sh ${PROJECT_BINARY_DIR}/bin)
add_test(NAME System.TheManifestsAreValidAndTheirCommandsRun COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/system/kubernetes.sh ${PROJECT_BINARY_DIR}/bin)
set_tests_properties(System.TheDeploymentGuideWorksAcrossHosts System.TheManifestsAreValidAndTheirCommandsRun PROPERTIES TIMEOUT ${test_timeout})

# scripts/test-upgrade runs these, once it has built the last release.
add_executable(upgrade_tests upgrade/upgrade_test.cc)
target_link_libraries(upgrade_tests PRIVATE test_support allocator_shell GTest::gtest_main)

idlease_program(soak soak test_support)
idlease_library(bench_parts bench test_support agent_shell idlease::client ${ZOOKEEPER_LIBRARY})
idlease_program(bench bench bench_parts)
idlease_program(echo_server bench/echo)
add_dependencies(bench echo_server)

# Only so that clang-tidy knows how to read it. The fuzz preset links it.
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL fuzz/targets.cc)
target_link_libraries(fuzz_targets PRIVATE common_io idlease_link)
