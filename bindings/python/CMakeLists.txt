find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.SABIModule)
idlease_module(python_module _native.abi3.so native.cc)
target_compile_definitions(python_module PRIVATE Py_LIMITED_API=0x030A0000)
target_link_libraries(python_module PRIVATE Python::SABIModule)
