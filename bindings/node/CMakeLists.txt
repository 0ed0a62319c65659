find_program(NODE node REQUIRED)
find_program(NPM npm REQUIRED)
file(REAL_PATH ${NODE} node)
cmake_path(GET node PARENT_PATH node_bin)
find_path(NODE_API_DIR node_api.h HINTS ${node_bin}/../include PATH_SUFFIXES node REQUIRED)

set(stage ${CMAKE_CURRENT_BINARY_DIR}/package)
idlease_module(node_module idlease.node cursor.cc native.cc)
target_compile_definitions(node_module PRIVATE NAPI_VERSION=9)
target_include_directories(node_module SYSTEM PRIVATE ${NODE_API_DIR})
set_target_properties(node_module PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${stage})
configure_file(package.json.in ${stage}/package.json @ONLY)

add_custom_target(node_package DEPENDS node_module
  COMMAND ${idlease_root}/tests/node/node_modules/.bin/tsc --project ${CMAKE_CURRENT_SOURCE_DIR} --outDir ${stage}
  COMMAND ${NPM} pack --silent --pack-destination ${IDLEASE_PACKAGE_DIR} ${stage})
add_dependencies(packages node_package)
