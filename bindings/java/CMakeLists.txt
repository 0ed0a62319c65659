find_package(Java 17 REQUIRED COMPONENTS Development)
file(REAL_PATH ${Java_JAVAC_EXECUTABLE} javac)
cmake_path(GET javac PARENT_PATH jdk_bin)
set(JAVA_HOME ${jdk_bin}/..)
find_package(JNI REQUIRED OPTIONAL_COMPONENTS JVM)

set(stage ${CMAKE_CURRENT_BINARY_DIR}/jar)
string(REPLACE x86_64 amd64 architecture ${CMAKE_SYSTEM_PROCESSOR})  # As Java's os.arch has it.
idlease_module(java_module Linux-${architecture}.so native.cc)
target_link_libraries(java_module PRIVATE JNI::JNI)
set_target_properties(java_module PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${stage}/idlease)

set(name ${IDLEASE_PACKAGE_DIR}/idlease-${version})
set(pom ${stage}/META-INF/maven/idlease/idlease/pom.xml)
configure_file(pom.xml.in ${pom} @ONLY)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.java)
add_custom_command(OUTPUT ${name}.jar ${name}.pom ${name}-javadoc.zip DEPENDS java_module ${sources} ${pom}
  COMMAND ${Java_JAVAC_EXECUTABLE} --release 17 -Xlint:all -Xdoclint:all/protected -Werror -d ${stage} ${sources}
  COMMAND ${Java_JAR_EXECUTABLE} --create --file ${name}.jar -C ${stage} .
  COMMAND ${Java_JAVADOC_EXECUTABLE} -quiet -d javadoc ${sources}
  COMMAND ${Java_JAR_EXECUTABLE} --create --no-manifest --file ${name}-javadoc.zip -C javadoc .
  COMMAND ${CMAKE_COMMAND} -E copy ${pom} ${name}.pom)
add_custom_target(java_package DEPENDS ${name}.jar)
add_dependencies(packages java_package)
