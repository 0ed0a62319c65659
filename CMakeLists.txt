cmake_minimum_required(VERSION 4.4)
project(idlease VERSION 0.2.0 LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "idlease needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. Set CXX to a newer one.")
endif()

# A project that fetches this one gets the client library alone, and needs none of the packages below.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_subdirectory(client)
  return()
endif()

option(IDLEASE_TESTS "Build the tests, the simulator and the benchmark" OFF)
option(IDLEASE_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initialisers leave fields to their defaults on purpose.
add_compile_options(-Wall -Wextra -Wconversion -Werror -Wno-missing-field-initializers)

# GCC sees uninitialised members in the inactive side of a variant.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
add_link_options(LINKER:--as-needed -fno-lto)
include_directories(${PROJECT_SOURCE_DIR})

find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS json program_options url)
find_package(fmt REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(spdlog REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_library(ZOOKEEPER_LIBRARY zookeeper_mt REQUIRED)

# A library made of every source file under some directories, which are separated by semicolons.
function(idlease_library name directories)
  list(TRANSFORM directories APPEND /*.cc OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

function(idlease_program name directory)
  add_executable(${name} ${directory}/main.cc)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

add_subdirectory(client)

# A core links no shell, so it cannot do I/O or read a clock.
idlease_library(common_core "common/base;common/ids;common/api" Boost::json fmt::fmt OpenSSL::Crypto)
idlease_library(allocator_core allocator/core common_core)
idlease_library(agent_core agent/core common_core)

idlease_library(common_io common/io
  common_core Boost::program_options Boost::url OpenSSL::SSL prometheus-cpp::core spdlog::spdlog Threads::Threads)
target_compile_definitions(common_io PUBLIC BOOST_ASIO_SEPARATE_COMPILATION BOOST_BEAST_SEPARATE_COMPILATION)
# GCC takes one of Boost's shared pointers for another, of a different size.
set_property(SOURCE common/io/asio.cc APPEND PROPERTY COMPILE_OPTIONS -Wno-array-bounds)
set_source_files_properties(common/io/version.cc PROPERTIES
  COMPILE_DEFINITIONS IDLEASE_VERSION="${PROJECT_VERSION}")
idlease_library(allocator_shell allocator/shell allocator_core common_io SQLite3::SQLite3 ${ZOOKEEPER_LIBRARY})
include(allocator/page/embed.cmake)
idlease_library(agent_shell agent/shell agent_core common_io)
idlease_library(cli cli common_io idlease_link)

idlease_program(idlease-allocator allocator/shell allocator_shell)
idlease_program(idlease-agent agent/shell agent_shell)
idlease_program(idlease cli cli)

# The serving path crosses many small files, so the agent is optimised as a whole. Its libraries hold plain code too,
# which spares every other program that slow link.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  foreach(library common_core agent_core agent_shell)
    target_compile_options(${library} PRIVATE -flto -ffat-lto-objects)
  endforeach()
  set_property(SOURCE common/io/asio.cc common/io/event_loop.cc common/io/host.cc APPEND PROPERTY
    COMPILE_OPTIONS -flto -ffat-lto-objects)
  set_property(TARGET idlease-agent PROPERTY LINK_OPTIONS LINKER:--as-needed -flto=auto)
endif()

add_subdirectory(packaging)
add_subdirectory(examples/shortener EXCLUDE_FROM_ALL)

if(IDLEASE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(IDLEASE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

