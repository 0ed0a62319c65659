idlease_library(simulation . allocator_core agent_core)
idlease_program(simulate . simulation)
add_test(NAME Simulation.KeepsThePromisesThrough5000Seeds COMMAND simulate 1 5000)

include(planted_bugs.cmake)
