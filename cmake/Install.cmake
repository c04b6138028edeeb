# What is installed, and the packages. cuenv finds its helpers in ../libexec/cuenv from its own real
# path, so an installed tree can be moved. An unrelated tool is also called cuenv, hence the
# packages' name.

if(SKBUILD)
  set(bin ${SKBUILD_SCRIPTS_DIR})
  set(top ${SKBUILD_DATA_DIR}/)
else()
  set(bin bin)
  set(top "")
endif()
set(doc ${top}share/doc/cuenv-cuda)

install(TARGETS cuenv DESTINATION ${bin})
install(TARGETS cuenv-probe cuenv-guard DESTINATION ${top}libexec/cuenv)
install(FILES completions/cuenv.bash DESTINATION ${top}share/bash-completion/completions RENAME cuenv)
install(FILES completions/cuenv.fish DESTINATION ${top}share/fish/vendor_completions.d)
# Debian's zsh looks in the second, any other in the first.
install(FILES completions/_cuenv DESTINATION ${top}share/zsh/site-functions)
install(FILES completions/_cuenv DESTINATION ${top}share/zsh/vendor-completions)
install(FILES docs/cuenv.1 DESTINATION ${top}share/man/man1)
install(FILES README.md README.zh-CN.md CHANGELOG.md CONTRIBUTING.md NOTICES.md DESTINATION ${doc})
install(DIRECTORY docs DESTINATION ${doc} FILES_MATCHING PATTERN *.md)

# The full notices are those of the very packages that were linked in.
foreach(library CLI11 tomlplusplus nlohmann_json fmt sodium elf)
  foreach(notice IN LISTS CUENV_NOTICES_${library})
    file(REAL_PATH ${notice} notice)
    install(FILES ${notice} DESTINATION ${doc}/licenses/${library})
  endforeach()
endforeach()
string(REGEX MATCH "^[0-9]+" compiler_major ${CMAKE_CXX_COMPILER_VERSION})
foreach(package libc6-dev libstdc++-${compiler_major}-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  install(FILES ${notice} DESTINATION ${doc}/licenses/${package} OPTIONAL)
endforeach()
foreach(license LGPL-2.1 GPL-3)
  install(FILES /usr/share/common-licenses/${license} DESTINATION ${doc}/licenses OPTIONAL)
endforeach()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME cuenv-cuda)
set(CPACK_PACKAGE_CONTACT "The cuenv maintainers")
set(CPACK_PACKAGE_FILE_NAME cuenv-cuda-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.17)")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
include(CPack)
