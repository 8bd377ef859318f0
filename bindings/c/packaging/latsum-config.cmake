# latsum::latsum is the shared library, and latsum::static the static one.
if(TARGET latsum::latsum)
  return()
endif()
get_filename_component(_latsum_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(latsum::latsum SHARED IMPORTED)
set_target_properties(latsum::latsum PROPERTIES
  IMPORTED_LOCATION "${_latsum_prefix}/lib/@SHARED@"
  IMPORTED_SONAME "@SONAME@"
  INTERFACE_INCLUDE_DIRECTORIES "${_latsum_prefix}/include")

add_library(latsum::static STATIC IMPORTED)
set_target_properties(latsum::static PROPERTIES
  IMPORTED_LOCATION "${_latsum_prefix}/lib/liblatsum.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_latsum_prefix}/include"
  INTERFACE_LINK_LIBRARIES "pthread;m;dl")

unset(_latsum_prefix)
