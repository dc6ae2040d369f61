# Programs for --instrument. Each prints how often it called its functions, as "calls NAME COUNT".
if(NOT TARGET gpuscope-instrument)
  return()
endif()
enable_language(ASM)

add_library(instrumented_plugin SHARED plugin.c)
add_library(instrumented_library SHARED plugin.c)
target_compile_definitions(instrumented_library PRIVATE IS_LINKED)

add_executable(instrumented_calls calls.c)
add_executable(instrumented_flow flow.c)
add_executable(instrumented_prologues prologues.c prologues.S)
target_link_libraries(instrumented_calls instrumented_library Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(instrumented_flow Threads::Threads)
add_dependencies(programs instrumented_calls instrumented_flow instrumented_prologues
                 instrumented_plugin)
