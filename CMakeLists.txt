cmake_minimum_required(VERSION 3.16)
project(usv_obstacle_detection)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB messages RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES geometry_msgs std_msgs)

# rosidl owns the Python package and its __init__.py, so our modules are added to its folder.
ament_get_python_install_dir(python_dir)
set(package_dir "${python_dir}/${PROJECT_NAME}")
file(GLOB_RECURSE sources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/${PROJECT_NAME}"
  CONFIGURE_DEPENDS "${PROJECT_NAME}/*")
list(FILTER sources EXCLUDE REGEX "^__init__\\.py$|__pycache__|^messages/definitions")
foreach(source ${sources})
  get_filename_component(folder "${source}" DIRECTORY)
  install(FILES "${PROJECT_NAME}/${source}" DESTINATION "${package_dir}/${folder}")
endforeach()
install(FILES ${messages} DESTINATION "${package_dir}/messages/definitions")

file(GLOB programs CONFIGURE_DEPENDS scripts/*)
install(PROGRAMS ${programs} DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/usv-detect DESTINATION bin)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
