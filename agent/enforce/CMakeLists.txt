pkg_check_modules(libmnl REQUIRED IMPORTED_TARGET libmnl)

botguard_module(enforce
  SOURCES
    ban_map.cpp
    ban_maps.cpp
    connections.cpp
    host_network.cpp
    links.cpp
    netlink.cpp
    pins.cpp
    policy.cpp
    prefilter.cpp
    program.cpp
    sshd_ports.cpp
    xdp_filter.cpp
  USES core
  LIBRARIES botguard_skeleton PkgConfig::libmnl fmt::fmt)
