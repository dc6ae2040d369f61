# Each fuzz_*.c is one libFuzzer program. Other test builds compile them without linking, so that
# they keep up with the interfaces they call.
file(GLOB FUZZ_SOURCES CONFIGURE_DEPENDS fuzz_*.c)

# The JSON reader then works in small pieces, so that short inputs cross their edges.
if(GS_FUZZ)
  target_compile_definitions(libgpuscope PUBLIC FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
endif()

add_custom_target(fuzzers)
foreach(source ${FUZZ_SOURCES})
  get_filename_component(name ${source} NAME_WE)
  if(GS_FUZZ)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name})
  else()
    add_library(${name} OBJECT ${source})
  endif()
  target_link_libraries(${name} PRIVATE libgpuscope)
endforeach()
