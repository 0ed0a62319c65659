add_executable(shortener main.cc api.cc links.cc)
target_link_libraries(shortener PRIVATE idlease::client Boost::json Boost::url SQLite3::SQLite3 Threads::Threads)
