<?xml version="1.0" encoding="UTF-8" ?>
<!-- Two surfaces side by side. Each maps what it reads, so that both cores work, with no logs or profiles. -->
<precice-configuration>
  <log enabled="false" />
  <profiling mode="off" />
  <data:scalar name="from-a" />
  <data:scalar name="from-b" />
  <mesh name="a" dimensions="3">
    <use-data name="from-a" />
    <use-data name="from-b" />
  </mesh>
  <mesh name="b" dimensions="3">
    <use-data name="from-a" />
    <use-data name="from-b" />
  </mesh>
  <participant name="a">
    <provide-mesh name="a" />
    <receive-mesh name="b" from="b" />
    <write-data name="from-a" mesh="a" />
    <read-data name="from-b" mesh="a" />
    <mapping:@MAP@ direction="read" from="b" to="a" constraint="consistent" @SETTINGS@>
  </participant>
  <participant name="b">
    <provide-mesh name="b" />
    <receive-mesh name="a" from="a" />
    <write-data name="from-b" mesh="b" />
    <read-data name="from-a" mesh="b" />
    <mapping:@MAP@ direction="read" from="a" to="b" constraint="consistent" @SETTINGS@>
  </participant>
  <m2n:sockets acceptor="a" connector="b" network="lo" />
  <coupling-scheme:parallel-explicit>
    <participants first="a" second="b" />
    <max-time-windows value="@WINDOWS@" />
    <time-window-size value="1" />
    <exchange data="from-a" mesh="a" from="a" to="b" substeps="false" />
    <exchange data="from-b" mesh="b" from="b" to="a" substeps="false" />
  </coupling-scheme:parallel-explicit>
</precice-configuration>
