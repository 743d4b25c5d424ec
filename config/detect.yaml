# Every parameter at its default. Copy this file, keep what you change, and pass it as
# params_file:=FILE, or to usv-detect as --params FILE. Each is also a launch argument.

/**/obstacle_detector:
  ros__parameters:
    # Configure and activate at start, with no lifecycle manager.
    autostart: true
    # The boat's frame in TF, x to the bow and z up.
    base_frame: "base_link"
    # The camera is mounted upside down, whatever TF says.
    upside_down: false
    # Bits that 16-bit frames really use, often 10 or 12. (8 to 16)
    bit_depth: 16
    # CPU threads for the network; 0 chooses. (0 to 256)
    threads: 0
    # Seconds without a frame until the camera is silent. (0.01 to 60)
    camera_timeout: 0.4
    # Seconds of an unchanging picture until it is frozen; 0: never. (0 to 3600)
    frozen_timeout: 1.0
    # Seconds by which a frame may come after its stamp; 0: any. (0 to 3600)
    max_delay: 1.0
    # pen-em, or for comparison pen, pen-ssm, pen-ssm-p, pen-ssm-u, ssm, ssm-s.
    method: "pen-em"
    # A file from usv-detect train or adapt; empty: the shipped weights.
    weights: ""
    # auto (the GPU where torch sees one), cpu or cuda.
    device: "auto"
    # Level a steeply rolled frame; call one blind that seems to be upside down.
    check_upright: true
    # An image that is white where the own boat is; see usv-detect hull.
    hull_mask: ""
    # Or its outline: x1, y1, x2, y2, ... in pixels, or all from 0 to 1.
    hull_polygon: ""

/**/person_detector:
  ros__parameters:
    # Configure and activate at start, with no lifecycle manager.
    autostart: true
    # The boat's frame in TF, x to the bow and z up.
    base_frame: "base_link"
    # The camera is mounted upside down, whatever TF says.
    upside_down: false
    # Bits that 16-bit frames really use, often 10 or 12. (8 to 16)
    bit_depth: 16
    # CPU threads for the network; 0 chooses. (0 to 256)
    threads: 0
    # Seconds without a frame until the camera is silent. (0.01 to 60)
    camera_timeout: 0.4
    # Seconds of an unchanging picture until it is frozen; 0: never. (0 to 3600)
    frozen_timeout: 1.0
    # Seconds by which a frame may come after its stamp; 0: any. (0 to 3600)
    max_delay: 1.0
    # Your YOLOv7 or Ultralytics ONNX export.
    yolo_model: ""
    # Its class names in order, with commas, if it does not hold them.
    yolo_classes: ""
    # Detections that score less are dropped. (0.001 to 0.999)
    min_score: 0.25

/**/corridor_finder:
  ros__parameters:
    # Configure and activate at start, with no lifecycle manager.
    autostart: true
    # The boat's frame in TF, x to the bow and z up.
    base_frame: "base_link"
    # Metres from the water to the lens; 0: from TF, or else no metres. (0 to 100)
    camera_height: 0.0
    # Metres by which the lens is ahead of base_frame. (-100 to 100)
    camera_x: 0.0
    # Metres by which the lens is to port of base_frame. (-100 to 100)
    camera_y: 0.0
    # Degrees across the picture, used where camera_info cannot be. (0 to 170)
    hfov: 0.0
    # The frames are rectified (image_rect), so camera_info's P holds.
    rectified: false
    # Metres by which the camera may be lower than camera_height. (0 to 10)
    heave: 0.1
    # Mounting, in degrees; positive lifts the upright picture's left. (-60 to 60)
    camera_roll: 0.0
    # Mounting, in degrees; positive looks down. (-60 to 80)
    camera_pitch: 0.0
    # Mounting, in degrees; positive looks to port. (-180 to 180)
    camera_yaw: 0.0
    # The IMU's mounting in degrees, against x forward, y port, z up. (-180 to 180)
    imu_roll: 0.0
    # The IMU's mounting, in degrees. (-180 to 180)
    imu_pitch: 0.0
    # The IMU's mounting, in degrees. (-180 to 180)
    imu_yaw: 0.0
    # Degrees by which IMU and mounting together may be wrong. (0 to 20)
    imu_error: 0.6
    # Seconds by which image and IMU stamps may disagree. (0 to 1)
    stamp_error: 0.035
    # Degrees the boat may roll, until pictures have shown the sea state. (0 to 45)
    wave_roll: 10.0
    # Degrees the boat may pitch, until pictures have shown the sea state. (0 to 30)
    wave_pitch: 5.0
    # A person detector is configured: without it, say unknown.
    expect_detections: false
    # Seconds that hidden boats stand; then the status is unknown. (0.05 to 10)
    max_detection_age: 2.0
    # Width of the image that detections are in; 0: the camera's. (0 to 65536)
    detections_width: 0
    # Height of the image that detections are in; 0: the camera's. (0 to 65536)
    detections_height: 0
    # A file from usv-detect fit-boats; empty: the shipped model.
    boat_model: ""
    # Chance that a keep-out interval holds the whole boat. (0.5 to 0.99)
    confidence: 0.9
    # Metres by which base_frame lies above the water. (-20 to 20)
    base_height: 0.0
    # Width of the own boat, in metres. (0.05 to 50)
    boat_beam: 1.0
    # Metres to keep clear on each side. (0 to 50)
    margin: 0.5
    # Metres within which nothing may stand in a corridor. (0.5 to 600)
    look_ahead: 10.0
    # Without metres: the row (share of the height) water must reach. (0 to 1)
    clear_row: 0.6
    # Names of several cameras, with commas; empty: one camera.
    cameras: ""
    # Seconds without a sea edge until the status is unknown. (0.01 to 60)
    camera_timeout: 0.4
    # Name of the level frame; empty: NAMESPACE/camera_level.
    scan_frame: ""
    # Also publish mavros_scan, for ArduPilot.
    mavros_scan: false
