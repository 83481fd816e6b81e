# Run by the build, with `root`, `version`, `abi_version` and `output`: writes the linker's version scripts public.map
# and internal.map from the public headers, so that no declaration needs an export macro. It relies on clang-format,
# which starts every declaration of a namespace in the first column, and indents a nested class by two spaces.

function(export_class name)
  string(REGEX REPLACE ".*::" "" constructor ${name})
  # Only a nested class starts with a capital, and that is exported only if a header defines it.
  set(patterns ${patterns} "${name}::[!A-Z]*" "${name}::${constructor}[!a-zA-Z0-9]*" "[tv]*?for?${name}" PARENT_SCOPE)
endfunction()

set(patterns "kerata::operator[!a-z_]*")
file(GLOB_RECURSE headers ${root}/include/*.h)
foreach(header IN LISTS headers)
  file(READ ${header} text)
  string(REGEX REPLACE "\\[\\[[a-z]+\\]\\] |[][;]" "" text "${text}")  # Brackets and semicolons would upset a list.
  # A namespace with one forward declaration ends without the comment that is looked for below.
  string(REGEX REPLACE "\nnamespace [a-z_:]+ {\n(class|struct) [A-Za-z]+\n}" "" text "${text}")
  string(REGEX MATCHALL "\n([a-zA-Z}]|  class |  struct )[^\n]*" lines "${text}")
  set(namespaces)
  foreach(line IN LISTS lines)
    list(JOIN namespaces "::" scope)
    if(line MATCHES "^\nnamespace ([a-z_:]+) {")
      list(APPEND namespaces ${CMAKE_MATCH_1})
    elseif(line MATCHES "^\n} +// namespace")
      list(POP_BACK namespaces)
    elseif(line MATCHES "^\n(class|struct) ([A-Za-z0-9]+(::[A-Za-z0-9]+)*) [^=]*[{:]")
      set(outer ${scope}::${CMAKE_MATCH_2})
      export_class(${outer})
    elseif(line MATCHES "^\n  (class|struct) ([A-Za-z0-9]+) [^=]*[{:]")
      export_class(${outer}::${CMAKE_MATCH_2})
    elseif(NOT line MATCHES "^\n(using|inline|template) " AND line MATCHES "^\n([^(=]* )?([a-z][a-z0-9_]*)\\(")
      list(APPEND patterns "${scope}::${CMAKE_MATCH_2}[!a-z0-9_::]*")
    endif()
  endforeach()
endforeach()
list(REMOVE_DUPLICATES patterns)
list(JOIN patterns ";\n      " public_names)
set(public_names "      ${public_names};")

set(everything_else "local: *;")
configure_file(${root}/src/exports.map.in ${output}/public.map @ONLY)
set(everything_else "*;")
configure_file(${root}/src/exports.map.in ${output}/internal.map @ONLY)
