cmake_minimum_required(VERSION 3.16)
project(consumer C)

find_package(thrmgr ${WANTED_VERSION} REQUIRED)
add_executable(shared consumer.c)
target_link_libraries(shared thrmgr::thrmgr)
add_executable(static consumer.c)
target_link_libraries(static thrmgr::static)
