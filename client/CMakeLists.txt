# libidlease needs nothing but libc and the C++ standard library.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# A project that fetches this one gets a static library, so that it has nothing more to ship.
option(IDLEASE_SHARED "Build libidlease as a shared library" ${PROJECT_IS_TOP_LEVEL})

add_library(idlease_link OBJECT link.cc)  # The command uses it too.
if(IDLEASE_SHARED)
  add_library(idlease_client SHARED)
else()
  add_library(idlease_client STATIC)
endif()
add_library(idlease::client ALIAS idlease_client)
target_sources(idlease_client PRIVATE c_interface.cc cursor.cc dispenser.cc lane_table.cc source.cc wiped_on_fork.cc
  $<TARGET_OBJECTS:idlease_link>)
foreach(target idlease_link idlease_client)
  # Its headers are compiled by other people's programs, so they ask for no more than C++17.
  target_compile_features(${target} PRIVATE cxx_std_23 INTERFACE cxx_std_17)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
endforeach()
set_target_properties(idlease_client PROPERTIES OUTPUT_NAME idlease EXPORT_NAME client
  SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/idlease)
install(TARGETS idlease_client EXPORT idlease
  LIBRARY COMPONENT library NAMELINK_COMPONENT headers ARCHIVE COMPONENT headers)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT headers)
install(EXPORT idlease NAMESPACE idlease:: FILE idlease-config.cmake DESTINATION ${package_dir} COMPONENT headers)
write_basic_package_version_file(idlease-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/idlease-config-version.cmake DESTINATION ${package_dir} COMPONENT headers)

# Relative to the file itself, so that `cmake --install --prefix` works.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(idlease.pc.in idlease.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/idlease.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT headers)
