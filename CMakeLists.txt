cmake_minimum_required(VERSION 3.22...3.25)
project(recourse VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "The cheapest things a person can do to change a model's decision")

option(RECOURSE_BUILD_EXAMPLES "Build the recourse command and the examples" ${PROJECT_IS_TOP_LEVEL})
option(RECOURSE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(RECOURSE_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(RECOURSE_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release, RelWithDebInfo or MinSizeRel" FORCE)
endif()

list(PREPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(RecourseTargets)

if(RECOURSE_INSTALL)
  include(RecourseInstall)
endif()
if(RECOURSE_BUILD_EXAMPLES OR RECOURSE_BUILD_TESTS OR RECOURSE_BUILD_BENCHMARKS)
  include(RecoursePrograms)
endif()
if(RECOURSE_BUILD_TESTS)
  enable_testing()
  add_custom_target(tested)  # All that ctest runs: everything but the benchmarks.
endif()

if(RECOURSE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(RECOURSE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(RECOURSE_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(RECOURSE_BUILD_EXAMPLES AND RECOURSE_BUILD_TESTS AND RECOURSE_BUILD_BENCHMARKS)
  include(RecourseLint)
endif()
