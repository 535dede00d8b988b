# Sources that the build generates. They land in ${GENERATED_DIR}, and the
# target `generate` makes them all without compiling anything.

set(GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${GENERATED_DIR})
add_custom_target(generate)

# Adds the library `target`, compiled from .proto files whose paths are relative
# to ROOT. With GRPC it holds their services instead of their messages.
function(add_proto_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GRPC" "ROOT" "PROTOS")
  if(arg_GRPC)
    set(suffix .grpc.pb)
    set(generator --grpc_out=${GENERATED_DIR}
      --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  else()
    set(suffix .pb)
    set(generator --cpp_out=${GENERATED_DIR})
  endif()
  list(TRANSFORM arg_PROTOS PREPEND ${arg_ROOT}/ OUTPUT_VARIABLE inputs)
  set(outputs)
  foreach(proto IN LISTS arg_PROTOS)
    string(REGEX REPLACE "\\.proto$" ${suffix} stem ${GENERATED_DIR}/${proto})
    list(APPEND outputs ${stem}.cc ${stem}.h)
  endforeach()
  add_custom_command(OUTPUT ${outputs} DEPENDS ${inputs}
    COMMAND protobuf::protoc ${generator}
      -I${PROJECT_SOURCE_DIR}/proto -I${arg_ROOT} ${inputs})
  add_custom_target(${target}_sources DEPENDS ${outputs})
  add_dependencies(generate ${target}_sources)

  add_library(${target} ${outputs})
  add_dependencies(${target} ${target}_sources)
  target_include_directories(${target} SYSTEM PUBLIC
    $<BUILD_INTERFACE:${GENERATED_DIR}>)
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
  target_compile_options(${target} PRIVATE -w)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# Writes `header`, which defines `array`: the name and text of each file.
function(embed_text_files header array)
  set(rows)
  foreach(file IN LISTS ARGN)
    file(READ ${file} text)
    cmake_path(GET file FILENAME name)
    string(APPEND rows "{\"${name}\", R\"embedded(${text})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  file(CONFIGURE OUTPUT ${GENERATED_DIR}/${header} @ONLY CONTENT
    "inline constexpr const char* @array@[][2] = {\n@rows@};\n")
endfunction()
