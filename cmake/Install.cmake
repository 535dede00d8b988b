# What `cmake --install` and the Debian package hold.

include(CMakePackageConfigHelpers)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tunebank)
set(header_dir ${CMAKE_INSTALL_INCLUDEDIR}/tunebank)

set_target_properties(tunebank_client PROPERTIES EXPORT_NAME client)
install(TARGETS tunebank_client tunebank_messages tunebank_service tunebank_util
  tunebank_vocabulary EXPORT tunebankTargets INCLUDES DESTINATION ${header_dir})
install(EXPORT tunebankTargets NAMESPACE tunebank:: DESTINATION ${config_dir})
write_basic_package_version_file(tunebankConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES cmake/ClientDependencies.cmake cmake/tunebankConfig.cmake
  ${PROJECT_BINARY_DIR}/tunebankConfigVersion.cmake DESTINATION ${config_dir})
install(DIRECTORY proto util ${GENERATED_DIR}/tunebank DESTINATION ${header_dir}
  FILES_MATCHING PATTERN "*.h" PATTERN "*.proto")
install(DIRECTORY client/cpp DESTINATION ${header_dir}/client
  FILES_MATCHING PATTERN "*.h" PATTERN channel.h EXCLUDE)

if(TUNEBANK_CLIENT_ONLY)
  return()
endif()

install(TARGETS tunebank tunebankd)
install(FILES deploy/systemd/tunebankd.service DESTINATION lib/systemd/system)
install(FILES deploy/completions/tunebank.bash RENAME tunebank
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES deploy/completions/tunebank.fish
  DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES deploy/completions/tunebank.zsh RENAME _tunebank
  DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES CHANGELOG.md LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Tunebank authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY
  "Stores GPU-kernel autotune results and their debug traces")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_STRIP_FILES ON)
include(CPack)
