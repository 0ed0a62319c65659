find_program(PG_CONFIG pg_config REQUIRED DOC "The pg_config of the server to build for")
set(PG_SYSROOT "" CACHE PATH "Where that server was unpacked, if it is not where it will run")
foreach(option includedir-server pkglibdir sharedir version)
  execute_process(COMMAND ${PG_CONFIG} --${option}
    OUTPUT_VARIABLE pg_${option} OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
string(REGEX MATCH [0-9]+ pg_major ${pg_version})

# The SQL functions on Snowflake IDs use the product's own layouts.
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(fmt REQUIRED)
set(layout_sources ids/layout.cc base/text.cc base/time.cc)
list(TRANSFORM layout_sources PREPEND ${idlease_root}/common/)

idlease_module(postgresql_module idlease.so cursors.cc extension.cc snowflakes.cc ${layout_sources})
# A server that was built for an old glibc, as conda-forge's is, asks for a header that has since joined locale.h.
file(CONFIGURE OUTPUT include/xlocale.h CONTENT "#include <locale.h>\n")
target_include_directories(postgresql_module SYSTEM PRIVATE ${pg_includedir-server} ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(postgresql_module PRIVATE Boost::headers fmt::fmt-header-only)

foreach(directory pkglibdir sharedir)
  string(REPLACE "${PG_SYSROOT}/" / pg_${directory} ${pg_${directory}})
endforeach()
install(TARGETS postgresql_module DESTINATION ${pg_pkglibdir})
install(FILES idlease.control idlease--1.sql DESTINATION ${pg_sharedir}/extension)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME postgresql-${pg_major}-idlease)
set(CPACK_PACKAGE_VERSION ${version})
set(CPACK_PACKAGE_CONTACT "The idlease project" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Column defaults that are unique across PostgreSQL servers")
set(CPACK_PACKAGE_DESCRIPTION "The extension idlease, which gets IDs from the local idlease-agent.")
set(CPACK_PACKAGE_DIRECTORY ${IDLEASE_PACKAGE_DIR})
set(CPACK_SET_DESTDIR ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DEPENDS postgresql-${pg_major})
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS idlease-agent)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
add_custom_target(postgresql_package DEPENDS postgresql_module
  COMMAND ${CMAKE_CPACK_COMMAND} --config ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
add_dependencies(packages postgresql_package)
