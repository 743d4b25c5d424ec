"""Writes vision_msgs and tf2_msgs, which have no wheel, as packages under the given folder."""

import sys
from pathlib import Path

from usv_obstacle_detection.messages.typestore import VISION_MSGS

PACKAGES = {
    "vision_msgs": VISION_MSGS,
    "tf2_msgs": {"TFMessage": ["geometry_msgs/TransformStamped[] transforms"]},
}
MANIFEST = """<package format="3"><name>{name}</name><version>0.0.0</version>
<description>Test stand-in</description><license>Apache-2.0</license>
<maintainer email="maintainers@example.org">maintainers</maintainer>
<buildtool_depend>ament_cmake</buildtool_depend>
<member_of_group>rosidl_interface_packages</member_of_group>
<export><build_type>ament_cmake</build_type></export></package>"""
CMAKE = """cmake_minimum_required(VERSION 3.16)
project({name})
foreach(needed ament_cmake rosidl_default_generators std_msgs geometry_msgs)
  find_package(${{needed}} REQUIRED)
endforeach()
rosidl_generate_interfaces({name} {files} DEPENDENCIES std_msgs geometry_msgs)
ament_export_dependencies(rosidl_default_runtime)
ament_package()
"""

for name, messages in PACKAGES.items():
    root = Path(sys.argv[1], name)
    (root / "msg").mkdir(parents=True, exist_ok=True)
    texts = {f"msg/{message}.msg": "\n".join(lines) + "\n" for message, lines in messages.items()}
    texts["CMakeLists.txt"] = CMAKE.format(name=name, files=" ".join(texts))
    texts["package.xml"] = MANIFEST.format(name=name)
    for file, text in texts.items():  # an untouched file is not built again
        if not (root / file).exists() or (root / file).read_text() != text:
            (root / file).write_text(text)
