<?xml version="1.0" encoding="UTF-8"?>
<!-- A Fast DDS profile for the camera driver and the nodes; see docs/troubleshooting.md.
     The default segment of shared memory, 512 kB, is smaller than one 640x480 colour image. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_segment</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_segment</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
