# Builds the surface against an installed Seamline, which pkg-config finds.

catalysis-surface: surface.c
	$(CC) -O2 $< -o $@ $$(pkg-config --cflags --libs seamline) -lm
