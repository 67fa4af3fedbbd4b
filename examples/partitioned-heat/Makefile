# Builds both sides against an installed Seamline, which pkg-config finds.

all: heat-left heat-right

heat-left: left.cpp
	$${MPICXX:-mpicxx} -std=c++17 -O2 $< -o $@ $$(pkg-config --cflags --libs seamline)

heat-right: right.f90
	$${MPIFC:-mpifort} -O2 $< -o $@ $$(pkg-config --cflags --libs seamline-fortran)
