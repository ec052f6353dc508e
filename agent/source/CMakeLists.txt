find_package(ZLIB REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

botguard_module(source
  SOURCES
    codecs.cpp decoder.cpp file_mark.cpp file_set.cpp file_source.cpp followed_file.cpp
    line_splitter.cpp line_tally.cpp listening_socket.cpp log_directory.cpp log_file.cpp
    log_files.cpp mirror_source.cpp syslog_source.cpp syslog_stream.cpp
  USES core loop mirror parse
  LIBRARIES fmt::fmt PkgConfig::zstd ZLIB::ZLIB)
