cmake_minimum_required(VERSION 3.17)
project(squares CXX)

find_package(OpenCL REQUIRED)
add_executable(squares squares.cpp)
target_link_libraries(squares OpenCL::OpenCL)

enable_testing()
find_program(OCLAIR oclair REQUIRED)

# Runs a test on the virtual device. It fails if there is a finding, or if no kernel was launched.
function(add_opencl_test name target)
  add_test(
    NAME ${name}
    COMMAND ${OCLAIR} run --require-kernel * --sarif ${CMAKE_BINARY_DIR}/${name}.sarif $<TARGET_FILE:${target}> ${ARGN}
    # oclair looks for `oclair.toml` from here upwards.
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()

add_opencl_test(whole_groups squares 128)
# This one fails, to show a finding.
add_opencl_test(ragged_end squares 100)
