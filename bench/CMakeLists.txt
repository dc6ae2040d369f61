file(GLOB GENERATOR_SOURCES CONFIGURE_DEPENDS generator/*.c)
add_executable(generate-trace ${GENERATOR_SOURCES})
set_target_properties(generate-trace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(generate-trace PRIVATE libgpuscope)
