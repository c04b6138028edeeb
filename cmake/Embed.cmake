# Text files as C++ source, written when the build is configured and again when one changes.

function(literal_of file result)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  set(${result} "R\"embedded(${text})embedded\"" PARENT_SCOPE)
endfunction()

function(write_generated name text)
  set(path ${PROJECT_BINARY_DIR}/generated/${name})
  file(WRITE ${path}.new "${text}\n")
  configure_file(${path}.new ${path} COPYONLY)
endfunction()

# One string literal.
function(embed_text name file)
  literal_of(${file} literal)
  write_generated(${name} "${literal}")
endfunction()

# A row {"stem", LibraryKind::KIND}, for each name in the lists of [kinds] in a TOML file.
function(embed_library_kinds name file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  set(rows "")
  foreach(kind pinned companion driver incidental)
    if(NOT text MATCHES "\n${kind} = \\[([^]]*)\\]")
      message(FATAL_ERROR "${file} has no list ${kind} = [...]")
    endif()
    string(REGEX MATCHALL "\"[^\"]+\"" stems "${CMAKE_MATCH_1}")
    foreach(stem IN LISTS stems)
      string(APPEND rows "{${stem}, LibraryKind::${kind}},\n")
    endforeach()
  endforeach()
  write_generated(${name} "${rows}")
endfunction()

# A row {"name without its extension", literal}, for each file.
function(embed_table name)
  set(rows "")
  foreach(file IN LISTS ARGN)
    get_filename_component(stem ${file} NAME_WLE)
    literal_of(${file} literal)
    string(APPEND rows "{\"${stem}\", ${literal}},\n")
  endforeach()
  write_generated(${name} "${rows}")
endfunction()
