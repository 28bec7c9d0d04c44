# Another project, which takes quoin in the WAY named, from SOURCE. RANKS is empty, or mpi.
cmake_minimum_required(VERSION 3.18)
project(consumer LANGUAGES CXX)

if(WAY STREQUAL add_subdirectory)
  add_subdirectory("${SOURCE}" quoin)
elseif(WAY STREQUAL FetchContent)
  include(FetchContent)
  FetchContent_Declare(quoin GIT_REPOSITORY "${SOURCE}" GIT_TAG main)
  FetchContent_MakeAvailable(quoin)
else()
  find_package(quoin 0.1 REQUIRED COMPONENTS opencl ${RANKS} PATHS "${SOURCE}" NO_DEFAULT_PATH)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE quoin::${PART})
if(NOT PART STREQUAL quoin)
  target_compile_definitions(consumer PRIVATE ON_OPENCL)
endif()

# A library that is installed, and that links quoin.
add_library(exported INTERFACE)
target_link_libraries(exported INTERFACE quoin::${PART})
install(TARGETS exported EXPORT exported)
install(EXPORT exported DESTINATION exported)

if(RANKS)
  add_executable(ranks ranks.cpp)
  target_link_libraries(ranks PRIVATE quoin::mpi quoin::${PART})
  target_compile_definitions(ranks PRIVATE ON_OPENCL)
endif()
