# Most of a small file's compile time goes into the standard library's headers and templates, so
# files are compiled in groups that pay for those once. The price is that the private names of a
# group's files must differ. `scripts/lint --alone` takes each file alone, which shows a missing #include.

# compile_together(TARGET [BY_FOLDER] [ALONE FILE...]): the files of a target form one group, or one
# for each folder. A file that includes a large library is better left alone.
function(compile_together target)
  cmake_parse_arguments(PARSE_ARGV 1 given BY_FOLDER "" ALONE)
  if(NOT CUENV_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  list(TRANSFORM given_ALONE PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  get_target_property(sources ${target} SOURCES)
  list(REMOVE_ITEM sources ${given_ALONE})
  foreach(source IN LISTS sources)
    set(group all)
    if(given_BY_FOLDER)
      get_filename_component(folder ${source} DIRECTORY)
      get_filename_component(group ${folder} NAME)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
