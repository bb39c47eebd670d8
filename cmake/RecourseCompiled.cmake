# Defines a static library that holds the solvers, so that the source files that link it need not compile them.
# It is built by whoever uses it, with their own flags, and only if they link it.
function(recourse_add_compiled name)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  file(CONFIGURE OUTPUT "${source}" CONTENT "#include <recourse/compiled.hpp>\n")
  add_library(${name} STATIC EXCLUDE_FROM_ALL "${source}")
  target_compile_definitions(${name} PUBLIC RECOURSE_COMPILED)
  target_link_libraries(${name} PUBLIC recourse::recourse)
endfunction()

if(NOT TARGET recourse::compiled)
  recourse_add_compiled(recourse_compiled)
  set_target_properties(recourse_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON)
  add_library(recourse::compiled ALIAS recourse_compiled)
endif()
