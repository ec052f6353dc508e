pkg_check_modules(pcap REQUIRED IMPORTED_TARGET libpcap)

botguard_module(mirror
  SOURCES
    capture_file.cpp connection.cpp conversation.cpp counters.cpp frame_decoder.cpp handshakes.cpp
    http_framer.cpp http_head.cpp live_capture.cpp mirror.cpp pcap_handle.cpp stored_request.cpp
    tcp_stream.cpp
  USES core
  LIBRARIES PkgConfig::pcap Boost::headers)
