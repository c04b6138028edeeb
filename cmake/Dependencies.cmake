# The libraries. Each is the system's if that is new enough. Otherwise a pinned package of
# conda-forge's is fetched into the build directory, which needs no root. All but libelf and
# libsodium are used as headers alone, so that one package serves every processor.

option(CUENV_PINNED_LIBRARIES "Use the pinned libraries even where the system has its own" OFF)

# Sets `result` to the directory of the unpacked package. fetch_package.py explains the arguments.
function(fetch_package package sha256 debian_name result)
  set(directory ${PROJECT_BINARY_DIR}/libraries/${package})
  if(NOT EXISTS ${directory})
    set(python python3)
    if(Python_EXECUTABLE)
      set(python ${Python_EXECUTABLE})
    endif()
    message(STATUS "Fetching ${package}")
    execute_process(
      COMMAND ${python} ${PROJECT_SOURCE_DIR}/cmake/fetch_package.py ${package} ${sha256} ${directory}
      RESULT_VARIABLE status ERROR_VARIABLE problem)
    if(NOT status EQUAL 0)
      message(FATAL_ERROR "${package} could not be fetched: ${problem}"
        "The system's ${debian_name}, or its equivalent, would serve instead.")
    endif()
  endif()
  set(${result} ${directory} PARENT_SCOPE)
endfunction()

# Gives `user` the headers of the library that CMake knows as `name`. Sets CUENV_NOTICES_<name>
# to the files with its copyright notice.
function(use_library user name)
  cmake_parse_arguments(PARSE_ARGV 2 library "" "OLDEST;DEBIAN;PINNED;SHA256" "")
  if(NOT CUENV_PINNED_LIBRARIES)
    # A conda environment that happens to be active is not the system.
    find_package(${name} CONFIG QUIET NO_SYSTEM_ENVIRONMENT_PATH)
  endif()
  if(${name}_FOUND AND ${name}_VERSION VERSION_GREATER_EQUAL library_OLDEST)
    message(STATUS "Using the system's ${name} ${${name}_VERSION}")
    get_target_property(headers ${name}::${name} INTERFACE_INCLUDE_DIRECTORIES)
    file(GLOB notices /usr/share/doc/${library_DEBIAN}/copyright)
  else()
    fetch_package(linux-64/${library_PINNED} ${library_SHA256} ${library_DEBIAN} directory)
    set(headers ${directory}/include)
    file(GLOB notices ${directory}/info/licenses/*)
  endif()
  target_include_directories(${user} SYSTEM INTERFACE ${headers})
  set(CUENV_NOTICES_${name} ${notices} PARENT_SCOPE)
endfunction()

add_library(cuenv_dependencies INTERFACE)
use_library(cuenv_dependencies CLI11 OLDEST 2.1 DEBIAN libcli11-dev
  PINNED cli11-2.6.2-h54a6638_0.conda
  SHA256 1d635e8963e094d95d35148df4b46e495f93bb0750ad5069f4e0e6bbb47ac3bf)
use_library(cuenv_dependencies tomlplusplus OLDEST 3.3 DEBIAN libtomlplusplus-dev
  PINNED tomlplusplus-3.3.0-hcb278e6_0.conda
  SHA256 c731301896e33e177f0a9fed1867fa620072fb2598196fce1a4f6776e80f0b5c)
use_library(cuenv_dependencies nlohmann_json OLDEST 3.11 DEBIAN nlohmann-json3-dev
  PINNED nlohmann_json-3.12.0-h54a6638_1.conda
  SHA256 fd2cbd8dfc006c72f45843672664a8e4b99b2f8137654eaae8c3d46dca776f63)
use_library(cuenv_dependencies fmt OLDEST 9 DEBIAN libfmt-dev
  PINNED fmt-12.1.0-hff5e90c_0.conda
  SHA256 d4e92ba7a7b4965341dc0fca57ec72d01d111b53c12d11396473115585a9ead6)

# Links the static archive lib<name>.a, whose header is HEADER. PINNED and SHA256 name the package
# for the processor that is built for. Sets CUENV_NOTICES_<name> as above.
function(link_archive name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "HEADER;DEBIAN;PINNED;SHA256" "")
  if(NOT CUENV_PINNED_LIBRARIES)
    find_library(CUENV_ARCHIVE_${name} lib${name}.a NO_SYSTEM_ENVIRONMENT_PATH)
    find_path(CUENV_HEADERS_${name} ${library_HEADER} NO_SYSTEM_ENVIRONMENT_PATH)
    set(archive ${CUENV_ARCHIVE_${name}})
    set(headers ${CUENV_HEADERS_${name}})
  endif()
  if(archive AND headers)
    message(STATUS "Using ${archive}")
    file(GLOB notices /usr/share/doc/${library_DEBIAN}/copyright
      ${headers}/../share/doc/${library_DEBIAN}/copyright)
  else()
    fetch_package(${library_PINNED} ${library_SHA256} ${library_DEBIAN} directory)
    set(archive ${directory}/lib/lib${name}.a)
    set(headers ${directory}/include)
    file(GLOB notices ${directory}/info/licenses/*)
  endif()
  target_include_directories(cuenv_dependencies SYSTEM INTERFACE ${headers})
  target_link_libraries(cuenv_dependencies INTERFACE ${archive})
  set(CUENV_NOTICES_${name} ${notices} PARENT_SCOPE)
endfunction()

# Of conda-forge's builds of libsodium, those of 1.0.18 are the last that have the static archive.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(pinned_sodium PINNED linux-aarch64/libsodium-1.0.18-hb9de7d4_1.tar.bz2
    SHA256 9ee442d889242c633bc3ce3f50ae89e6d8ebf12e04d943c371c0a56913fa069b)
  set(pinned_elf PINNED linux-aarch64/elfutils=0.194 SHA256 listed)
else()
  set(pinned_sodium PINNED linux-64/libsodium-1.0.18-h36c2ea0_1.tar.bz2
    SHA256 53da0c8b79659df7b53eebdb80783503ce72fb4b10ed6e9e05cc0e9e4207a130)
  set(pinned_elf PINNED linux-64/elfutils-0.194-h849f50c_0.conda
    SHA256 f71eae7dc8ff9392d225d2d529691b2db16289b7d8009646eeb1adf0caf3937b)
endif()
link_archive(sodium HEADER sodium.h DEBIAN libsodium-dev ${pinned_sodium})
link_archive(elf HEADER gelf.h DEBIAN libelf-dev ${pinned_elf})
