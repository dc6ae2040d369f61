if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  message(STATUS "--instrument is off: it is for x86-64")
  return()
endif()

# These are linked in, and hidden, so that they cannot clash with the program's own copies.
find_path(CAPSTONE_INCLUDE_DIR capstone/capstone.h)
find_library(CAPSTONE_ARCHIVE libcapstone.a)
find_library(PCRE2_ARCHIVE libpcre2-8.a HINTS ${DEPS_LIBRARY_DIRS})
find_library(DEMANGLER_ARCHIVE libsupc++.a HINTS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
if(NOT (CAPSTONE_INCLUDE_DIR AND CAPSTONE_ARCHIVE AND PCRE2_ARCHIVE AND DEMANGLER_ARCHIVE))
  message(STATUS "--instrument is off: it needs libcapstone.a, libpcre2-8.a and libsupc++.a "
                 "(Debian's libcapstone-dev, libpcre2-dev and g++)")
  return()
endif()

set(archives ${CAPSTONE_ARCHIVE} ${PCRE2_ARCHIVE} ${DEMANGLER_ARCHIVE})
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_LIBRARIES ${archives})
set(CMAKE_REQUIRED_LINK_OPTIONS -shared -Wl,-z,text -Wl,--exclude-libs,ALL
                                -Wl,-u,cs_open,-u,pcre2_jit_compile_8,-u,__cxa_demangle)
check_c_source_compiles("int main(void) { return 0; }" GS_INSTRUMENT_ARCHIVES_ARE_PIC)
if(NOT GS_INSTRUMENT_ARCHIVES_ARE_PIC)
  message(STATUS "--instrument is off: its archives are not position-independent")
  return()
endif()

enable_language(ASM)
add_capture_library(instrument stubs.S ../core/cycles/clock.c)
target_include_directories(gpuscope-instrument SYSTEM PRIVATE ${CAPSTONE_INCLUDE_DIR}
                                                              ${DEPS_INCLUDE_DIRS})
target_link_libraries(gpuscope-instrument PRIVATE ${archives})
target_link_options(gpuscope-instrument PRIVATE -Wl,--exclude-libs,ALL -Wl,-z,initfirst)
set_source_files_properties(../core/cycles/clock.c hooks.c shelter.c PROPERTIES COMPILE_OPTIONS
                            "-mgeneral-regs-only;-fno-builtin;-fno-plt")
