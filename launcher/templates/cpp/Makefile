CXXFLAGS ?= -O2 -Wall -Wextra
search = $${PKG_CONFIG_PATH:+$$PKG_CONFIG_PATH:}@PREFIX@/lib/pkgconfig

rod: rod.cpp
	seamline=$$(PKG_CONFIG_PATH="$(search)" pkg-config --cflags --libs seamline) && \
	$(CXX) -std=c++17 $(CXXFLAGS) rod.cpp -o rod $(LDFLAGS) $$seamline
