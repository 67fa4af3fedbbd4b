# A user's project. The test copies it and its sources out of the checkout.
cmake_minimum_required(VERSION 3.16)
project(rod Fortran)

find_package(Seamline 0.1 REQUIRED)

add_executable(rod rod.f90)
target_link_libraries(rod PRIVATE Seamline::fortran)

# This one links only if the module was built with mpi_f08.
add_executable(seams seams.f90)
target_link_libraries(seams PRIVATE Seamline::fortran)
