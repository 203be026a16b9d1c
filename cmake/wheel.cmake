# What a wheel has beside the Python package: an installation of the executable, in the package's `_installation`.

# An RPATH, unlike a RUNPATH, also serves the libraries' own libraries, and comes before LD_LIBRARY_PATH. So the
# executable never takes those of a conda environment or of PyTorch, and no other program takes the wheel's.
set_target_properties(ratchet_cli PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
target_link_options(ratchet_cli PRIVATE LINKER:--disable-new-dtags)
install(TARGETS ratchet_cli DESTINATION bin)

# Workers put this copy on their trials' PYTHONPATH, and send it to other machines.
install(DIRECTORY trainable/python/ratchet DESTINATION share/ratchet/python PATTERN __pycache__ EXCLUDE)

# A wheel holds no links, so each library is copied once, under the name by which it is loaded.
install(
  CODE [[
    file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "$<TARGET_FILE:ratchet_cli>" RESOLVED_DEPENDENCIES_VAR libraries
         PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|pthread|resolv|rt|util)\\.so")
    file(MAKE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/lib")
    foreach(library IN LISTS libraries)
      cmake_path(GET library FILENAME name)
      file(COPY_FILE "${library}" "${CMAKE_INSTALL_PREFIX}/lib/${name}")
    endforeach()
  ]])
