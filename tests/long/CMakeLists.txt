# Runs that take too long for CI. docs/testing.md says how to use them.

recourse_add_program(long_differential EXCLUDE_FROM_ALL differential.cpp)
target_link_libraries(long_differential PRIVATE recourse_fast)
target_include_directories(long_differential PRIVATE ..)

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  recourse_add_program(long_fuzz EXCLUDE_FROM_ALL fuzz.cpp)
  target_compile_options(long_fuzz PRIVATE -fsanitize=fuzzer -UNDEBUG -O1)
  target_compile_definitions(long_fuzz PRIVATE RECOURSE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_options(long_fuzz PRIVATE -fsanitize=fuzzer)
endif()
