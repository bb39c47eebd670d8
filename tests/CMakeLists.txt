find_package(Catch2 CONFIG REQUIRED)

add_custom_target(unit_tests)
add_dependencies(tested unit_tests)

function(recourse_add_test name)
  recourse_add_program(test_${name} ${ARGN})
  target_link_libraries(test_${name} PRIVATE Catch2::Catch2WithMain)
  target_include_directories(test_${name} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_compile_definitions(test_${name} PRIVATE
    RECOURSE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" RECOURSE_CLI="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/recourse")
  add_dependencies(unit_tests test_${name})
  add_test(NAME test_${name} COMMAND test_${name})
  set_tests_properties(test_${name} PROPERTIES TIMEOUT 1200 LABELS unit)
endfunction()

# Every FOLDER here is the program test_FOLDER. It is one translation unit, because reading the headers is most
# of the time that a test file takes to compile.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *)
list(REMOVE_ITEM folders headers long package support wrong)
if(NOT TARGET recourse_cli)
  list(REMOVE_ITEM folders cli)
endif()
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  if(sources)
    recourse_add_test(${folder} ${sources})
    target_link_libraries(test_${folder} PRIVATE recourse_checked)
    set_target_properties(test_${folder} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
endforeach()
if(TARGET test_cli)
  add_dependencies(test_cli recourse_cli)
endif()

# Two translation units include every header, so a definition that lacks `inline` fails to link.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/include"
     "${PROJECT_SOURCE_DIR}/include/*.hpp")
if(NOT TARGET recourse::highs)
  list(REMOVE_ITEM headers recourse/ilp/highs.hpp)
endif()
list(TRANSFORM headers REPLACE "(.+)" "#include \"\\1\"\n")
string(JOIN "" includes ${headers})
file(CONFIGURE OUTPUT generated/every_header.hpp CONTENT "#pragma once\n\n${includes}")
recourse_add_test(headers headers/first.cpp headers/second.cpp)
target_compile_options(test_headers PRIVATE -UNDEBUG -O0)
target_include_directories(test_headers PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")

add_test(NAME wrong_types
         COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only -DRECOURSE_COMPILED -DWRONG
                 "-I${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}/wrong/types.cpp")
set_tests_properties(wrong_types PROPERTIES PASS_REGULAR_EXPRESSION
  "error[^\n]*a model needs.*error[^\n]*a model must be.*error[^\n]*an action needs.*error[^\n]*a back end needs")

add_subdirectory(long)

add_test(NAME docs_snippets
         COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" -P "${CMAKE_CURRENT_SOURCE_DIR}/snippets.cmake")

list(JOIN RECOURSE_COMPONENTS "," components)
foreach(way IN ITEMS fetch subdirectory install)
  add_test(NAME package_${way} COMMAND "${CMAKE_COMMAND}"
    -DWAY=${way} "-DROOT=${PROJECT_SOURCE_DIR}" "-DWORK=${CMAKE_CURRENT_BINARY_DIR}/package/${way}"
    "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DCOMPONENTS=${components}" "-DPREFIXES=${CMAKE_PREFIX_PATH}"
    "-DEIGEN=$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/package/run.cmake")
  set_tests_properties(package_${way} PROPERTIES TIMEOUT 600)
endforeach()
