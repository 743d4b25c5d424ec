# Merge this into your Nav2 parameters. The ranges suit a camera 1 m above the water; scale them
# with its height. The scan stops when the camera is blind, and each part here notices that.
local_costmap:
  local_costmap:
    ros__parameters:
      rolling_window: true
      width: 30
      height: 30
      resolution: 0.2
      plugins: ["camera_layer", "inflation_layer"]
      camera_layer:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        # The layer and each source drop points by height. The scan is level, but where TF keeps
        # base_link level too, the scan swings with the waves.
        min_obstacle_height: -10.0
        max_obstacle_height: 10.0
        # With inf_is_valid, Nav2 ends a clear beam at the scan's range_max, which changes with the
        # sea state. One source that also marked would put a wall there.
        observation_sources: hits water
        hits:
          topic: /obstacle_scan
          data_type: "LaserScan"
          marking: true
          clearing: false
          inf_is_valid: false
          min_obstacle_height: -10.0
          max_obstacle_height: 10.0
          expected_update_rate: 0.5  # seconds, not hertz
          obstacle_max_range: 12.0
          obstacle_min_range: 0.0
        water:
          topic: /obstacle_scan
          data_type: "LaserScan"
          marking: false
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -10.0
          max_obstacle_height: 10.0
          raytrace_max_range: 14.0
          # The blind zone at the bow. A buoy that passes into it must stay on the map.
          raytrace_min_range: 3.0
      inflation_layer:
        plugin: "nav2_costmap_2d::InflationLayer"
        inflation_radius: 2.0
        cost_scaling_factor: 1.5

# With no chart, it moves with the boat. With one, put static_layer first and drop the window.
global_costmap:
  global_costmap:
    ros__parameters:
      rolling_window: true
      width: 200
      height: 200
      resolution: 0.4
      track_unknown_space: false
      plugins: ["camera_layer", "inflation_layer"]
      camera_layer:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        min_obstacle_height: -10.0
        max_obstacle_height: 10.0
        observation_sources: hits water
        hits:
          topic: /obstacle_scan
          data_type: "LaserScan"
          marking: true
          clearing: false
          inf_is_valid: false
          min_obstacle_height: -10.0
          max_obstacle_height: 10.0
          expected_update_rate: 0.5
          obstacle_max_range: 12.0
          obstacle_min_range: 0.0
        water:
          topic: /obstacle_scan
          data_type: "LaserScan"
          marking: false
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -10.0
          max_obstacle_height: 10.0
          raytrace_max_range: 14.0
          raytrace_min_range: 3.0
      inflation_layer:
        plugin: "nav2_costmap_2d::InflationLayer"
        inflation_radius: 2.0
        cost_scaling_factor: 1.5

# Jazzy sends every command through this node, which stops the boat while a source is silent.
# Stock, that source is a lidar on `scan`.
collision_monitor:
  ros__parameters:
    base_frame_id: "base_link"
    source_timeout: 0.5
    FootprintApproach:
      min_points: 1  # a buoy may fill only one beam
    observation_sources: ["scan"]
    scan:
      type: "scan"
      topic: /obstacle_scan
      enabled: true

# Humble's controller waits for a stale costmap without sending a stop. The smoother sends one
# when it has had no command for this long.
velocity_smoother:
  ros__parameters:
    velocity_timeout: 0.25
