cmake_minimum_required(VERSION 3.16)
project(latsum_examples C CXX)

find_package(latsum 0.1 REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)

add_executable(spinors spinors.c)
target_link_libraries(spinors latsum::static)

add_executable(grid_ranks grid_ranks.cpp)
target_compile_features(grid_ranks PRIVATE cxx_std_17)
target_compile_definitions(grid_ranks PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(grid_ranks latsum::latsum MPI::MPI_C)
