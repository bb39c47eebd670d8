# cli/*.cpp make the command. Every NAME.cpp here is the program example_NAME, which is also run as a test.

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
if(command_sources)
  find_package(CLI11 CONFIG REQUIRED)
  recourse_add_fast_program(recourse_cli ${command_sources})
  target_link_libraries(recourse_cli PRIVATE CLI11::CLI11)
  target_compile_definitions(recourse_cli PRIVATE RECOURSE_VERSION="${PROJECT_VERSION}")
  set_target_properties(recourse_cli PROPERTIES OUTPUT_NAME recourse INSTALL_RPATH_USE_LINK_PATH ON)
  # Two translation units, so that two cores share the work and neither compiles the library many times over.
  set(method_sources ${command_sources})
  list(FILTER method_sources INCLUDE REGEX "/(causal|explain|manifold|learn|suggest)\\.cpp$")
  set_source_files_properties(${command_sources} PROPERTIES UNITY_GROUP files)
  set_source_files_properties(${method_sources} PROPERTIES UNITY_GROUP methods)
  set_target_properties(recourse_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  if(RECOURSE_INSTALL)
    install(TARGETS recourse_cli OPTIONAL)
  endif()
endif()

if(httplib_FOUND)
  find_package(CLI11 CONFIG REQUIRED)
  recourse_add_fast_program(example_serve http/serve.cpp)
  target_link_libraries(example_serve PRIVATE PkgConfig::httplib CLI11::CLI11)
  target_compile_options(example_serve PRIVATE -O0)  # The work is done in the libraries.
endif()

file(GLOB example_sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS example_sources)
  cmake_path(GET source STEM name)
  recourse_add_fast_program(example_${name} "${source}")
  target_compile_definitions(example_${name} PRIVATE RECOURSE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # An experiment keeps its parts in a folder. The other programs are over at once, so optimising them only costs time.
  if(IS_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/${name}")
    target_compile_options(example_${name} PRIVATE $<$<CONFIG:Release>:-O2>)
  else()
    target_compile_options(example_${name} PRIVATE -O0)
  endif()
  if(RECOURSE_BUILD_TESTS)
    add_dependencies(tested example_${name})
    add_test(NAME example_${name} COMMAND example_${name})
    set_tests_properties(example_${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
  endif()
endforeach()

if(RECOURSE_BUILD_TESTS AND TARGET recourse_cli)
  add_test(NAME example_audit_adult
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/audit_adult/run" "${CMAKE_CURRENT_BINARY_DIR}/audit_adult")
  set_tests_properties(example_audit_adult PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
                                                      ENVIRONMENT "RECOURSE=$<TARGET_FILE:recourse_cli>")
endif()
