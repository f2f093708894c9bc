# The test compiles the kernels again, with the sanitizers.
add_executable(kernel_test main.c trial.c elementwise.c gemm.c integer.c move.c pixel.c reduction.c window.c winograd.c
               ${kernel_sources})
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_include_directories(kernel_test PRIVATE ${PROJECT_SOURCE_DIR}/csrc)
target_compile_options(kernel_test PRIVATE -O1 -g1 ${sanitizers})
target_link_options(kernel_test PRIVATE ${sanitizers})
target_link_libraries(kernel_test PRIVATE m)
set_property(SOURCE ${kernel_sources} PROPERTY COMPILE_OPTIONS --include=${CMAKE_CURRENT_SOURCE_DIR}/untemplated.h)

if("avx512" IN_LIST backends)
  include(CheckSourceRuns)
  check_source_runs(C "#include \"${CMAKE_CURRENT_SOURCE_DIR}/cpu.h\"\nint main(void) { return !has_avx512(); }" HAS_AVX512)
  include(CMakeDependentOption)
  cmake_dependent_option(THOLE_SIMDE "Test avx512 through SIMDe's emulation" OFF HAS_AVX512 ON)
endif()

if(THOLE_SIMDE)
  find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h DOC "SIMDe's headers (Debian: libsimde-dev)" REQUIRED)
  target_include_directories(kernel_test SYSTEM PRIVATE ${SIMDE_INCLUDE_DIR})
  set_property(SOURCE main.c ${PROJECT_SOURCE_DIR}/csrc/avx512.c PROPERTY COMPILE_DEFINITIONS THOLE_SIMDE)
  # On AVX2 the emulated multiply-add rounds once, like the real one.
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/csrc/avx512.c APPEND PROPERTY COMPILE_OPTIONS
               -mavx2 -mfma -Wno-psabi --include=${CMAKE_CURRENT_SOURCE_DIR}/simde.h)
endif()

foreach(backend IN LISTS backends)
  set(name ${backend})
  if(backend STREQUAL "avx512" AND THOLE_SIMDE)
    set(name avx512_through_simde)
  endif()
  add_test(NAME ${name} COMMAND kernel_test ${backend})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
