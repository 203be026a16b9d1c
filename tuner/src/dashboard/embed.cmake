# Writes OUT, which defines what assets.hpp declares. MARKUP, STYLE, SCRIPT and CHARTS are lists of files.

set(source "#include \"dashboard/assets.hpp\"\nnamespace ratchet::dashboard::assets {\nusing namespace std::literals;\n")
foreach(name IN ITEMS Markup Style Script Charts)
  string(TOUPPER ${name} files)
  set(joined "")
  foreach(file IN LISTS ${files})
    file(READ ${file} text)
    string(APPEND joined "${text}")
  endforeach()
  string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" joined "${joined}")
  string(APPEND source "constinit const std::string_view k${name} = R\"embedded(${joined})embedded\"sv;\n")
endforeach()
file(WRITE ${OUT} "${source}}\n")
