cmake_minimum_required(VERSION 3.20)
project(cuenv VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Start a command on a pinned CUDA and a GPU that computes, or say why not")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(CUENV_WERROR "Treat warnings as errors" OFF)
option(CUENV_TESTS "Build the tests and their stand-in libraries" OFF)
option(CUENV_SANITIZE "Build cuenv and its tests with clang's ASan and UBSan, and the fuzzer" OFF)
option(CUENV_UNITY "Compile each folder of src/ as one file, which makes a whole build quicker" ON)
option(CUENV_LINT "List every source in compile_commands.json, for clang-tidy" OFF)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers
  $<$<BOOL:${CUENV_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC reports both inside std::string and std::optional, where there is no fault.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
else()
  add_compile_options(-Wno-missing-designated-field-initializers -Wno-unknown-warning-option)
endif()
include_directories(src ${PROJECT_BINARY_DIR}/generated)

include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Helpers.cmake)
include(cmake/Static.cmake)
include(cmake/Unity.cmake)

file(GLOB profiles CONFIGURE_DEPENDS profiles/*.toml)
embed_table(built_in_profiles.inc ${profiles})
file(GLOB packages CONFIGURE_DEPENDS catalog/packages/*.toml)
embed_table(built_in_packages.inc ${packages})
file(GLOB catalog_files CONFIGURE_DEPENDS catalog/*.toml)
embed_table(catalog_files.inc ${catalog_files})
file(GLOB texts CONFIGURE_DEPENDS completions/* src/shell/hook.*sh src/trial/*.py)
foreach(text IN LISTS texts)
  get_filename_component(name ${text} NAME)
  embed_text(${name}.inc ${text})
endforeach()
embed_library_kinds(library_kinds.inc ${PROJECT_SOURCE_DIR}/catalog/libraries.toml)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/src/(cli|probe|guard)/[^/]*$")
file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(REMOVE_ITEM cli_sources ${PROJECT_SOURCE_DIR}/src/cli/main.cpp)

add_library(cuenv_core STATIC ${core_sources})
target_link_libraries(cuenv_core PUBLIC cuenv_dependencies)
target_compile_options(cuenv_core PUBLIC -ffunction-sections -fdata-sections)

add_library(cuenv_cli STATIC ${cli_sources})
target_link_libraries(cuenv_cli PUBLIC cuenv_core -pthread)
target_compile_definitions(cuenv_cli PRIVATE CUENV_VERSION="${PROJECT_VERSION}")

add_executable(cuenv src/cli/main.cpp)
target_link_libraries(cuenv PRIVATE cuenv_cli)
add_dependencies(cuenv cuenv-probe cuenv-guard)

compile_together(cuenv_core BY_FOLDER ALONE src/util/format.cpp src/util/json.cpp src/util/toml.cpp)
compile_together(cuenv_cli ALONE src/cli/arguments.cpp)

if(CUENV_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(cuenv_core PUBLIC ${sanitizers} -fsanitize=fuzzer-no-link -g1
    -D_GLIBCXX_ASSERTIONS)
  target_link_options(cuenv_core PUBLIC ${sanitizers})
else()
  link_statically(cuenv)
  # The time of a warm launch goes into page faults, so the program is kept small and in few parts,
  # with the folders that every launch goes through side by side.
  target_sources(cuenv PRIVATE
    "$<FILTER:$<TARGET_OBJECTS:cuenv_core>,INCLUDE,unity_(util|host|gpu|launch)_>")
  target_compile_options(cuenv_cli PRIVATE $<$<CONFIG:Release>:-Os>)
  target_link_options(cuenv PRIVATE -Wl,--gc-sections,--eh-frame-hdr,-z,noseparate-code)
endif()

include(cmake/Install.cmake)

if(CUENV_TESTS)
  add_subdirectory(tests)
endif()
