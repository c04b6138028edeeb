add_library(test_dependencies INTERFACE)
use_library(test_dependencies doctest OLDEST 2.4.9 DEBIAN doctest-dev
  PINNED doctest-2.4.12-h84d6215_0.conda
  SHA256 833d45dfdc0c89876cb0236694f1e1be5497c9ac3256d550dbef4a8589d777aa)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit-tests ${unit_sources})
target_link_libraries(unit-tests PRIVATE cuenv_core test_dependencies)
target_compile_options(unit-tests PRIVATE -O0)
compile_together(unit-tests ALONE unit/main.cpp)

add_executable(predict tools/predict.cpp)
target_link_libraries(predict PRIVATE cuenv_core)

add_executable(judge-alone tools/judge_alone.cpp)
target_link_libraries(judge-alone PRIVATE cuenv_core)
target_link_options(judge-alone PRIVATE -Wl,--gc-sections)

# The tests link the archives under whatever soname a toolchain of theirs needs.
add_library(standin-driver SHARED standin/driver.cpp standin/ptx.cpp)
add_library(standin-nvml SHARED standin/nvml.cpp)
add_library(standin-cublas STATIC standin/cublas.cpp)
add_library(standin-cudnn STATIC standin/cudnn.cpp)
set_target_properties(standin-driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
set_target_properties(standin-nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
set_target_properties(standin-cublas standin-cudnn PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(standin-cublas PRIVATE -O3
  $<$<NOT:$<BOOL:${CMAKE_CROSSCOMPILING}>>:-march=native>)

if(CUENV_SANITIZE OR CUENV_LINT)
  add_executable(fuzzer fuzz/targets.cpp fuzz/installed_files.cpp)
  target_link_libraries(fuzzer PRIVATE cuenv_cli)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

# The tests compile these by themselves.
if(CUENV_LINT)
  add_library(others OBJECT ../examples/hello/hello.c support/pause.c)
  find_path(CUENV_CUDA_HEADERS cudnn.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
  if(CUENV_CUDA_HEADERS)
    target_sources(others PRIVATE headers/prototypes.cpp)
    target_include_directories(others SYSTEM PRIVATE ${CUENV_CUDA_HEADERS})
  endif()
  if(CUENV_NVML_HEADERS)
    target_sources(others PRIVATE headers/nvml.cpp)
    target_include_directories(others SYSTEM PRIVATE ${CUENV_NVML_HEADERS})
  endif()
endif()
