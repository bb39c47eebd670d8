# Nearly all of clang-tidy's time goes on the headers that every file shares, so scripts/lint has it read two
# joined units. They are never built.

# Each file stands in a namespace of its own, so that its names, and main, clash with no other's. Headers must stay
# outside those namespaces, so all are included first; so must a replacement of operator new, and the
# command, whose files share a namespace.
function(recourse_add_lint_unit name headers)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set(bodies "")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    file(STRINGS "${source}" includes REGEX "^#include")
    if(NOT TARGET recourse::highs)
      list(FILTER includes EXCLUDE REGEX "highs")
    endif()
    foreach(line IN LISTS includes)
      string(REGEX REPLACE "^#include \"(.+)\".*" "${folder}/\\1" beside "${line}")
      if(EXISTS "${beside}")
        set(line "#include \"${beside}\"")
      endif()
      string(APPEND headers "${line}\n")
    endforeach()
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_VARIABLE space)
    string(MAKE_C_IDENTIFIER "${space}" space)
    file(STRINGS "${source}" global REGEX "operator new|extern \"C\"")
    if(global OR space MATCHES "^examples_cli_")
      string(APPEND bodies "#include \"${source}\"\n")
    else()
      string(APPEND bodies "namespace ${space} {\n#include \"${source}\"\n}\n")
    endif()
  endforeach()
  file(WRITE "${PROJECT_BINARY_DIR}/lint/${name}.cpp" "// NOLINTBEGIN\n${headers}// NOLINTEND\n${bodies}")
  recourse_add_program(lint_${name} EXCLUDE_FROM_ALL "${PROJECT_BINARY_DIR}/lint/${name}.cpp")
  target_include_directories(lint_${name} PRIVATE tests)
  target_compile_options(lint_${name} PRIVATE -UNDEBUG)
  target_compile_definitions(lint_${name} PRIVATE RECOURSE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" RECOURSE_CLI="recourse"
                                                  RECOURSE_VERSION="0")
endfunction()

find_package(Catch2 CONFIG REQUIRED)
find_package(benchmark CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

file(GLOB test_folders LIST_DIRECTORIES true tests/*)
list(TRANSFORM test_folders APPEND "/*.cpp")
file(READ "${PROJECT_BINARY_DIR}/tests/every_header.cpp" every_header)
recourse_add_lint_unit(tests "${every_header}" ${test_folders})
target_link_libraries(lint_tests PRIVATE Catch2::Catch2)

recourse_add_lint_unit(programs "" examples/*.cpp examples/cli/*.cpp bench/*.cpp)
target_link_libraries(lint_programs PRIVATE benchmark::benchmark CLI11::CLI11)
