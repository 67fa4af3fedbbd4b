# A user's project. The test copies it and the two rod templates out of the checkout.
cmake_minimum_required(VERSION 3.16)
project(rod C CXX)

find_package(Seamline 0.1 REQUIRED)

add_executable(shared rod.cpp)
target_link_libraries(shared PRIVATE Seamline::seamline)

add_executable(static rod.c)
target_link_libraries(static PRIVATE Seamline::static)
target_link_options(static PRIVATE -s)

install(TARGETS shared static)
