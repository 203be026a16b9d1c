# `cpack` makes a Debian package. dpkg-shlibdeps reads its dependencies from the binaries.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The Ratchet project" CACHE STRING "The maintainer that a package names")
set(CPACK_PACKAGE_DESCRIPTION
    "Runs Bayesian search and early stopping over training code in C++ or Python.
A trial whose worker dies goes on elsewhere from its newest checkpoint.
This package has the command, the C++ libraries and the Python package.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, g++, python3, python3-cloudpickle")
include(CPack)
