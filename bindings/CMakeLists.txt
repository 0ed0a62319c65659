# The packages for other languages. Each is a thin layer over libidlease, which is linked in.
#
#   cmake -S bindings -B build/bindings "-DIDLEASE_BINDINGS=python;node;java;postgresql"
cmake_minimum_required(VERSION 4.4)
project(idlease_bindings LANGUAGES CXX)

set(IDLEASE_BINDINGS "" CACHE STRING "The directories to build, of python, node, java and postgresql")
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH idlease_root)
set(IDLEASE_PACKAGE_DIR ${PROJECT_BINARY_DIR}/packages CACHE PATH "Where the target `packages` writes")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
set(CMAKE_SKIP_RPATH ON)

add_subdirectory(${idlease_root} idlease EXCLUDE_FROM_ALL)
get_directory_property(version DIRECTORY ${idlease_root} DEFINITION PROJECT_VERSION)
add_custom_target(packages)

# A module that another program loads. It brings its own C++ standard library, and shows only its entry points, so
# it cannot clash with anything else in that program.
function(idlease_module name file)
  add_library(${name} MODULE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file})
  target_include_directories(${name} PRIVATE ${idlease_root})
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wconversion -Wno-missing-field-initializers -fno-plt)
  target_link_libraries(${name} PRIVATE idlease::client)
  target_link_options(${name} PRIVATE
    -static-libstdc++ -s LINKER:--gc-sections,--version-script=${PROJECT_SOURCE_DIR}/common/entry_points.map)
endfunction()

foreach(binding IN LISTS IDLEASE_BINDINGS)
  add_subdirectory(${binding})
endforeach()
