MPIFC ?= mpifort
FFLAGS ?= -O2
search = $${PKG_CONFIG_PATH:+$$PKG_CONFIG_PATH:}@PREFIX@/lib/pkgconfig

rod: rod.f90
	seamline=$$(PKG_CONFIG_PATH="$(search)" pkg-config --cflags --libs seamline-fortran) && \
	$(MPIFC) $(FFLAGS) rod.f90 -o rod $(LDFLAGS) $$seamline
