# Builds the three compiled blocks against an installed Seamline, which pkg-config finds.

all: ring-c ring-cpp ring-fortran

ring-c: ring.c
	$(CC) -O2 $< -o $@ $$(pkg-config --cflags --libs seamline)

ring-cpp: ring.cpp
	$(CXX) -std=c++17 -O2 $< -o $@ $$(pkg-config --cflags --libs seamline)

ring-fortran: ring.f90
	$${MPIFC:-mpifort} -O2 $< -o $@ $$(pkg-config --cflags --libs seamline-fortran)
