include(CMakePackageConfigHelpers)

get_property(libraries GLOBAL PROPERTY congru_libraries)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/congru)

install(TARGETS ${libraries} EXPORT congru)
install(DIRECTORY include/congru TYPE INCLUDE)
install(EXPORT congru NAMESPACE congru:: FILE congru-targets.cmake DESTINATION ${config_dir})
install(FILES LICENSE README.md TYPE DOC)
if(TARGET congru_cli)
  install(TARGETS congru_cli)
endif()

configure_file(cmake/congru-config.cmake.in congru-config.cmake @ONLY)
write_basic_package_version_file(congru-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/congru-config.cmake ${PROJECT_BINARY_DIR}/congru-config-version.cmake
        DESTINATION ${config_dir})
