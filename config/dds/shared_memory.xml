<?xml version="1.0" encoding="UTF-8"?>
<!-- For the camera and our nodes together: a shared-memory segment that holds large frames.
     The fastest way. UDP stays on, for other computers. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>roomy_udp</transport_id>
      <type>UDPv4</type>
      <!-- No large send buffer: a writer asks what was lost only once for each bufferful. -->
      <receiveBufferSize>16777216</receiveBufferSize>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>roomy_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="usv_obstacle_detection" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>roomy_memory</transport_id>
        <transport_id>roomy_udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <builtin>
        <discovery_config>
          <!-- A missed first announcement would cost the default 3 s. -->
          <leaseAnnouncement><sec>0</sec><nanosec>500000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
