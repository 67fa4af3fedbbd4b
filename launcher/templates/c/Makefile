CFLAGS ?= -O2 -Wall -Wextra
search = $${PKG_CONFIG_PATH:+$$PKG_CONFIG_PATH:}@PREFIX@/lib/pkgconfig

rod: rod.c
	seamline=$$(PKG_CONFIG_PATH="$(search)" pkg-config --cflags --libs seamline) && \
	$(CC) -std=c11 $(CFLAGS) rod.c -o rod $(LDFLAGS) $$seamline
